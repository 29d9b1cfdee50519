# The hours of callhome_sc_spk2.yaml, in conversations half as long again.
mixtures: {train: 16700, dev: 85}
