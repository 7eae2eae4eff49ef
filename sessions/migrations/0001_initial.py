import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="CrashGroup",
            fields=[
                ("signature", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("package", models.TextField(default="")),
                ("kind", models.CharField(default="", max_length=10)),
                ("title", models.TextField(default="")),
                ("message", models.TextField(default="")),
                ("culprit", models.TextField(default="")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("regressed", "Regressed"),
                            ("resolved", "Resolved"),
                            ("ignored", "Ignored"),
                        ],
                        default="",
                        max_length=20,
                    ),
                ),
                ("assignee", models.CharField(default="", max_length=150)),
                ("count", models.PositiveIntegerField(default=0)),
                ("first_seen", models.DateTimeField(null=True)),
                ("last_seen", models.DateTimeField(null=True)),
                ("first_version", models.TextField(default="")),
                ("last_version", models.TextField(default="")),
            ],
            options={
                "ordering": ["-last_seen"],
            },
        ),
        migrations.CreateModel(
            name="DoomedBlob",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("since", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Host",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("expires_at", models.DateTimeField()),
                ("is_worker", models.BooleanField(default=False)),
                ("listings", models.JSONField(default=list)),
                ("matrices", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("stream", models.UUIDField(primary_key=True, serialize=False)),
                ("device", models.TextField(default="")),
                ("actor", models.CharField(max_length=150)),
                ("turn", models.BigIntegerField(default=0)),
                (
                    "queued_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("submitter", models.CharField(max_length=32)),
                ("pinned", models.BooleanField(default=True)),
                ("host", models.CharField(default="", max_length=32)),
                ("avoid", models.CharField(default="", max_length=255)),
                ("secrets", models.TextField(default="")),
                ("stranded_at", models.DateTimeField(null=True)),
                ("stop_requested", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["turn", "queued_at"],
            },
        ),
        migrations.CreateModel(
            name="SecretSet",
            fields=[
                ("recording", models.UUIDField(primary_key=True, serialize=False)),
                ("sealed", models.TextField()),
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
                        choices=[
                            ("recording", "Recording"),
                            ("exploration", "Exploration"),
                            ("replay", "Replay"),
                            ("minimization", "Minimization"),
                            ("trial", "Trial"),
                        ],
                        max_length=20,
                    ),
                ),
                ("name", models.TextField(db_index=True)),
                ("actor", models.CharField(max_length=150)),
                ("suite", models.UUIDField(db_index=True, null=True)),
                ("first_attempt", models.UUIDField(db_index=True)),
                ("attempt", models.PositiveSmallIntegerField(default=1)),
                ("follows", models.BooleanField(default=False)),
                ("imported_from", models.TextField(default="")),
                ("mode", models.CharField(default="", max_length=20)),
                ("app_data", models.JSONField()),
                ("device", models.TextField()),
                ("device_name", models.TextField(default="")),
                ("identity", models.TextField(default="")),
                ("model", models.TextField(default="")),
                ("profile_data", models.JSONField(null=True)),
                ("profile_key", models.TextField(default="")),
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
                    "origin",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="offshoots",
                        to="test_sessions.session",
                    ),
                ),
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
            name="Occurrence",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "session",
                        "step",
                        "ordinal",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("step", models.PositiveIntegerField()),
                ("ordinal", models.PositiveSmallIntegerField()),
                ("at", models.DateTimeField()),
                ("build", models.CharField(db_index=True, max_length=32)),
                ("version_code", models.PositiveBigIntegerField()),
                ("data", models.JSONField()),
                (
                    "group",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="occurrences",
                        to="test_sessions.crashgroup",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="occurrences",
                        to="test_sessions.session",
                    ),
                ),
            ],
            options={
                "ordering": ["-at"],
            },
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("step", models.PositiveIntegerField()),
                ("author", models.CharField(max_length=150)),
                ("at", models.DateTimeField()),
                ("text", models.TextField()),
                ("spot_data", models.JSONField(null=True)),
                ("resolved_by", models.CharField(default="", max_length=150)),
                (
                    "thread",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replies",
                        to="test_sessions.comment",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comments",
                        to="test_sessions.session",
                    ),
                ),
            ],
            options={
                "ordering": ["at"],
            },
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "session",
                        "name",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=50)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tags",
                        to="test_sessions.session",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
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
                ("title", models.CharField(default="", max_length=500)),
                ("verdict", models.CharField(default="", max_length=20)),
                ("explanation", models.TextField(default="")),
                ("thumbnail", models.CharField(default="", max_length=64)),
                ("outline", models.CharField(default="", max_length=12)),
                ("activity", models.TextField(default="")),
                ("memory_kb", models.PositiveBigIntegerField(null=True)),
                ("change", models.CharField(default="", max_length=32)),
                ("review", models.CharField(default="", max_length=20)),
                ("reviewer", models.CharField(default="", max_length=150)),
                ("data", models.JSONField(default=dict)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="test_sessions.session",
                    ),
                ),
            ],
            options={
                "ordering": ["index"],
                "indexes": [
                    models.Index(
                        fields=["verdict", "session", "index"],
                        name="test_sessio_verdict_3a2459_idx",
                    ),
                    models.Index(fields=["change"], name="test_sessio_change_f28e15_idx"),
                    models.Index(
                        fields=["session", "title"], name="test_sessio_session_f70b79_idx"
                    ),
                ],
            },
        ),
    ]
