"""The page of `inscope review --page`. It runs on the standard library, so the base install has it."""
