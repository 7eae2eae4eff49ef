"""`am`, and `monkey` as a launcher."""

from devices.simulator.commands.call import Call, Command, FailedError


async def am(call: Call) -> str | None:
    phone = call.phone
    match call.args:
        case ["start", *_, "-n", component]:
            name, _, activity = component.partition("/")
            package = phone.packages.get(name)
            if package is None or package.launcher not in (activity, name + activity):
                raise FailedError(f"Error: Activity class {{{component}}} does not exist.", 0)
            phone.launch(package)
            return f"Starting: Intent {{ cmp={component} }}"
        case ["force-stop", name]:
            phone.kill(name)
            return None
        case ["broadcast", "-a", "com.android.systemui.demo", "-e", "command", command, *extras]:
            allowed = phone.api < 23 or phone.settings.get(("global", "sysui_demo_allowed")) == "1"
            if allowed and command in ("clock", "exit"):
                phone.demo_clock = f"{extras[2][:2]}:{extras[2][2:]}" if extras[2:] else None
                phone.changed()
            return "Broadcast completed: result=0"
    raise call.misuse()


async def monkey(call: Call) -> str:
    package = call.phone.packages.get(call.option("-p") or "")
    if package is None:
        raise FailedError("** No activities found to run, monkey aborted.", 252)
    call.phone.launch(package)
    return "Events injected: 1"


COMMANDS: dict[str, Command] = {"am": am, "monkey": monkey}
