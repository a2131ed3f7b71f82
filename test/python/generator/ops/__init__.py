"""For each op, a recipe that adds it to a `Sketch`, beside a function that says what it means."""
