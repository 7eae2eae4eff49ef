import sqlite3
from contextlib import closing


def test_another_projects_database_is_left_alone(home, tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "shop.sqlite3")) as database:
        database.execute("CREATE TABLE django_migrations (id, app, name, applied datetime)")
        database.execute(
            "INSERT INTO django_migrations VALUES (1, 'shop', '0001', '2020-01-01 00:00:00')"
        )
        database.commit()
        home.env["DATABASE_URL"] = f"sqlite:///{file}"
        assert "another project's database" in home.run("sessions", expect=2).stderr
        assert database.execute("SELECT count(*) FROM sqlite_master").fetchone() == (1,)


def test_a_misspelt_no_does_not_reach_attached_devices(home):
    home.env["TAPDECK_ATTACHED"] = "false"
    home.env["ANDROID_ADB_SERVER_PORT"] = "not a port"  # so that a failure here reaches none either
    assert "TAPDECK_ATTACHED is 0 or 1" in home.run("devices", expect=2).stderr


def test_djangos_commands_are_passed_on(home):
    assert "no issues" in home.run("django", "check", expect=0).stdout
