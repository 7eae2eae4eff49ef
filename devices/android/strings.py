"""The words that an app was built with."""

import logging
import zipfile
from typing import IO

from devices.android.apk import MAX_TABLE_BYTES

logger = logging.getLogger(__name__)

_STRING_POOL = 1  # a chunk's type


def strings_in(apk: IO[bytes]) -> set[str]:
    """Strings, arrays and plurals, in every language. Empty if the resources cannot be read.

    The resource table begins with a pool of all its values, so its entries need not be parsed.
    """
    from pyaxmlparser.arscutil import ARSCHeader  # slow to import
    from pyaxmlparser.bytecode import BuffHandle
    from pyaxmlparser.stringblock import StringBlock

    try:
        with zipfile.ZipFile(apk) as archive:
            if "resources.arsc" not in archive.namelist():  # as in a split that holds only code
                return set()
            with archive.open("resources.arsc") as file:
                table = BuffHandle(file.read(MAX_TABLE_BYTES))
        table.set_idx(ARSCHeader(table).header_size)
        pool = ARSCHeader(table)
        values = StringBlock(table, pool) if pool.type == _STRING_POOL else ()
        return {value for value in values if not value.startswith("res/")}
    except Exception as error:  # the library fails in many ways, and an explorer can do without
        logger.warning("The strings of an APK cannot be read: %r", error)
        return set()
