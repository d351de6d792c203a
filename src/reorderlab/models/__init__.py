"""The typed config, record and evidence, with their JSON Schemas and migrations."""
