from prometheus_client.parser import text_string_to_metric_families

TOKEN = "a token for the scraper"


class Scrape:
    def __init__(self, client):
        answer = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
        assert answer.status_code == 200
        self.text = answer.text

    def total(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def working(self):
        parts = ("database", "broker", "worker", "beat", "seals")
        return {part for part in parts if self.total("waypost_up", part=part)}
