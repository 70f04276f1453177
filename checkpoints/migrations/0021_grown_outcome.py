from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0020_outlines"),
    ]

    operations = [
        migrations.AlterField(
            model_name="jobitem",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("pending", "Not reached"),
                    ("stopped", "Stopped"),
                    ("rolled_back", "Rolled back; its resume awaits a person"),
                    ("resumed", "Rolled back; its resume was approved"),
                    ("exported", "In the pack"),
                    ("acted_since", "Not rolled back: it picked up an action after the preview"),
                    ("moved_since", "Left alone: someone rolled it back after the preview"),
                    ("finished", "Left alone: it had finished"),
                    ("damaged", "Not rolled back: its stored state is damaged"),
                    ("erased", "Erased"),
                    ("gone", "Left alone: it had been erased"),
                    ("held", "Kept: it was on hold"),
                    ("grown", "Kept: it gained a fork, a customer or a case after the preview"),
                    ("placed", "Put on hold"),
                    ("released", "Its hold was released"),
                    ("replayed", "In the replay"),
                    ("restricted", "Left alone: it was restricted after the request"),
                ],
                default="pending",
                max_length=20,
            ),
        ),
    ]
