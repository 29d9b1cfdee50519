# SC takes a whole side of a call from each speaker, about three minutes: this comes to SM's 2,480 hours.
mixtures: {train: 25000, dev: 125}
