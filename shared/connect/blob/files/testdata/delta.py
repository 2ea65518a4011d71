"""Use a Delta table through delta-rs, as its owner or a nightly job would."""

import json
import sys

from deltalake import DeltaTable, QueryBuilder, Schema


def show(value):
    print(json.dumps(value, default=str, separators=(",", ":")))


action, folder, *args = sys.argv[1:]
if action == "create":
    properties = dict(arg.split("=") for arg in args[1:])
    DeltaTable.create(folder, Schema.from_json(args[0]), configuration=properties)
    sys.exit()

table = DeltaTable(folder)
if action == "compact":
    table.optimize.compact()
    table.create_checkpoint()
elif action == "delete":
    table.delete(args[0])
elif action == "schema":
    print(table.schema().to_json())
elif action == "tombstones":
    for name in table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=True):
        print(name)
elif action == "transaction":
    show(table.transaction_version(args[0]))
else:
    rows = QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all()
    for cells in zip(*(rows.column(name).to_pylist() for name in rows.column_names)):
        show(dict(zip(rows.column_names, cells)))
