"""The use cases behind `Library`, and the services that its workers run."""
