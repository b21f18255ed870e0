"""Turn the arguments of `audit` into validated `AuditInputs`, or into an `InputError`."""
