"""Schema migrations, one per module. `memcli.store.schema.MIGRATIONS` lists them in order."""
