import re
from collections.abc import Iterable

from tenants.models import Person
from tenants.reading.claims import Claims
from tenants.reading.similar_names import Names


def accounts_like(claims: Claims) -> list[Person]:
    """Accounts with a similar name, or the same subject (which survives a change of issuer)."""
    names = Names.of([claims.username, claims.email])
    return [
        person
        for person in Person.objects.filter(is_active=True).order_by("date_joined")
        if person.subject == claims.subject or names.resemble(_names_of(person))
    ]


def duplicates_of(person: Person, among: Iterable[Person]) -> list[Person]:
    return [other for other in among if other != person and _are_alike(person, other)]


def duplicates_among(people: Iterable[Person]) -> dict[Person, list[Person]]:
    """For each of the people, the others who look like them."""
    people = list(people)
    sharing: dict[str, list[Person]] = {}
    for person in people:
        for key in _keys(person):
            sharing.setdefault(key, []).append(person)
    near = {
        person: dict.fromkeys(other for key in sorted(_keys(person)) for other in sharing[key])
        for person in people
    }
    return {person: duplicates_of(person, others) for person, others in near.items()}


def _names_of(person: Person) -> Names:
    return Names.of([person.username, person.email])


def _name_wanted(person: Person) -> Names:
    """A newcomer from the provider whose name was taken has a number after it."""
    numbered = person.issuer and re.fullmatch(r"(.+)-[2-9]", person.username)
    return Names.of([numbered[1]] if numbered else [])


def _are_alike(one: Person, other: Person) -> bool:
    return (
        _names_of(one).resemble(_names_of(other))
        or _name_wanted(one).resemble(_names_of(other))
        or _name_wanted(other).resemble(_names_of(one))
    )


def _keys(person: Person) -> frozenset[str]:
    """Similar accounts share one of these keys, which avoids comparing every pair of people."""
    names, wanted = _names_of(person), _name_wanted(person)
    return names.whole | names.local | wanted.whole | wanted.local
