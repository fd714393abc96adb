"""Selection, verification and censoring: each turns fitted models into masses."""
