"""Print the schema of each Avro file and then its records, as JSON lines."""

import json
import sys
from decimal import Decimal

from avro.datafile import DataFileReader
from avro.io import DatumReader

for name in sys.argv[1:]:
    with DataFileReader(open(name, "rb"), DatumReader()) as reader:
        schema = json.loads(reader.schema)
        print(schema.get("namespace", ""), schema["name"], *(field["name"] for field in schema["fields"]))
        for record in reader:
            print(json.dumps(record, sort_keys=True, default=lambda v: v.decode("latin-1") if isinstance(v, bytes) else str(v) if isinstance(v, Decimal) else v.isoformat()))
