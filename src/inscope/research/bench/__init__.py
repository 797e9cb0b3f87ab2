"""The papers' scenarios, a resumable runner, and tables of the results."""
