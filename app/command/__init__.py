"""`fitwire fit`: the service's readers, estimators and reports, with no server."""
