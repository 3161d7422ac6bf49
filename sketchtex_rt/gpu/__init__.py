"""The GPU path. Importing it does not touch the driver."""
