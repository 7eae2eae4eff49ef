from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("identity", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("token", models.PositiveBigIntegerField(default=0)),
                ("holder", models.TextField(default="")),
                ("expires_at", models.DateTimeField()),
                ("cleaning", models.JSONField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("failure", models.TextField(default="")),
                ("failed_at", models.DateTimeField(null=True)),
            ],
        ),
    ]
