"""Claims in English: `clauses` finds who does what, and `verbs`, `copula` and `possessions` say what that means."""
