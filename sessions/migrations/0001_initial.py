import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("stream", models.UUIDField(primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField()),
                ("stop_requested", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="StoredEvent",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "stream",
                        "position",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("stream", models.UUIDField()),
                ("position", models.PositiveIntegerField()),
                ("type", models.CharField(max_length=40)),
                ("version", models.PositiveSmallIntegerField()),
                ("at", models.DateTimeField()),
                ("monotonic", models.FloatField()),
                ("actor", models.CharField(max_length=150)),
                ("payload", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("position", models.PositiveIntegerField(default=0)),
                (
                    "kind",
                    models.CharField(
                        choices=[("recording", "Recording"), ("replay", "Replay")], max_length=20
                    ),
                ),
                ("name", models.TextField(db_index=True)),
                ("actor", models.CharField(max_length=150)),
                ("mode", models.CharField(default="", max_length=20)),
                ("app_data", models.JSONField()),
                ("device", models.TextField()),
                ("identity", models.TextField(default="")),
                ("model", models.TextField(default="")),
                ("profile_data", models.JSONField(null=True)),
                ("cleaning", models.JSONField(default=list)),
                ("channels", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("cleaning", "Cleaning"),
                            ("running", "Running"),
                            ("finished", "Finished"),
                            ("cancelled", "Cancelled"),
                            ("failed", "Failed"),
                            ("interrupted", "Interrupted"),
                        ],
                        default="waiting",
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField(default="")),
                ("bad_input", models.BooleanField(default=False)),
                ("verdict", models.CharField(default="", max_length=20)),
                ("step_count", models.PositiveIntegerField(default=0)),
                ("source_steps", models.PositiveIntegerField(default=0)),
                ("thumbnail", models.CharField(default="", max_length=64)),
                ("started_at", models.DateTimeField(db_index=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="replays",
                        to="test_sessions.session",
                    ),
                ),
            ],
            options={
                "ordering": ["-started_at"],
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "session",
                        "index",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("index", models.PositiveIntegerField()),
                ("title", models.TextField(default="")),
                ("verdict", models.CharField(default="", max_length=20)),
                ("explanation", models.TextField(default="")),
                ("thumbnail", models.CharField(default="", max_length=64)),
                ("memory_kb", models.PositiveBigIntegerField(null=True)),
                ("data", models.JSONField(default=dict)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="test_sessions.session",
                    ),
                ),
            ],
            options={
                "ordering": ["index"],
            },
        ),
    ]
