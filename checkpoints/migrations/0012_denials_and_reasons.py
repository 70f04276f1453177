from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("checkpoints", "0011_runs_expecting_finish"),
    ]

    operations = [
        migrations.AddField(
            model_name="action",
            name="encrypted_reasons",
            field=models.BinaryField(default=b""),
        ),
        migrations.AlterField(
            model_name="action",
            name="ground",
            field=models.CharField(
                choices=[
                    ("rule", "A rule matched"),
                    ("no_rule", "No rule covers this action"),
                    ("denied", "A rule denies this action"),
                    ("unclear", "A rule could not be evaluated"),
                    ("negative", "A number is negative, and the rule sets no lower bound"),
                    ("rejected_before", "An action of this name was rejected in this run"),
                    ("changed", "The agent changed what it had asked for"),
                    ("disputed", "The result of an earlier attempt is disputed"),
                    ("went_back", "The run went back past an action that had been released"),
                    ("repeat", "The same action may have happened already"),
                    ("released_in_gap", "This or a like action went out before a recovery"),
                    ("recovered", "Waypost was recovered from a backup"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="action",
            name="status",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("approved", "Approved"),
                    ("released", "Released"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("rejected", "Rejected"),
                    ("denied", "Denied"),
                    ("void", "Void"),
                    ("dry_run", "Dry Run"),
                ],
                max_length=20,
            ),
        ),
    ]
