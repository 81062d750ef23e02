"""The connector contract, what connectors share, and a package for each connector.

No connector imports another, except that `cdc` builds on `jdbc`. The other packages here are shared: `formats` turns
bytes into batches and back, `storage` reaches files, `fitting` fits values to a target's columns, and `key_stores`
reads certificates. So are the modules beside this one.
"""
