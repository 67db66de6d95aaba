"""Plans and deadlines. The `mentions` pass stores what each turn said of them, and `agenda` resolves that."""
