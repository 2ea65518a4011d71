"""Use a Delta table through delta-rs: print its rows, or compact it as a nightly job would."""

import json
import sys

from deltalake import DeltaTable, QueryBuilder

action, table = sys.argv[1], DeltaTable(sys.argv[2])
if action == "compact":
    table.optimize.compact()
    table.create_checkpoint()
else:
    rows = QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all()
    for cells in zip(*(rows.column(name).to_pylist() for name in rows.column_names)):
        print(json.dumps(dict(zip(rows.column_names, cells)), default=str))
