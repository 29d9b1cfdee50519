"""Speaker embeddings of whole recordings, for verification and enrolment."""
