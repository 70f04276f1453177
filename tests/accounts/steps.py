import re


def sign_in(client, username, password, **extra):
    return client.post("/accounts/login/", {"login": username, "password": password}, **extra)


def is_signed_in(client):
    return client.get("/accounts/profile/").status_code == 200


def last_entry(stream):
    return stream.entries.latest("seq")


def printed_link(server):
    return re.search(r"http\S+/first-run/\S+", server.log)[0]
