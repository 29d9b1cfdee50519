# SC takes a whole side of a call from each speaker, so it needs fewer mixtures than SM for the same hours.
mixtures: {train_hours: 2480, dev: 125}
