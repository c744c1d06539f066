"""Finding structure in a collection: scenes, copies, places, trips and objects."""
