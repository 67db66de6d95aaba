"""The SQLite driver."""

import sys
from typing import Any

from sqlcipher3 import dbapi2

sqlite3: Any = dbapi2

# sqlite-utils catches the exceptions of the driver that it finds under this name.
sys.modules.setdefault("pysqlite3", dbapi2)
sys.modules.setdefault("pysqlite3.dbapi2", dbapi2)
