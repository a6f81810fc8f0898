"""Which rows a person should look at, the sheet that they fill in, and its way back into the rows."""
