"""Design matrices and the models fitted on them."""
