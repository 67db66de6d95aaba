"""Recognize values that stand for a secret without being one: placeholders, variable references and code."""

import re

_PLACEHOLDER = r"""(?x)
    # A variable or template reference: $NAME, ${name}, $(command), %NAME%, %s, {{ name }}, <name>, [secret].
    \$(?:[A-Z_][A-Z0-9_]*|[a-z_][a-zA-Z_]*|\d|env:\w+)(?:(?:->|[.\[]).*)?
    | [$\#%]?\{.* | [$%]\(.* | %\w+%? | (?:%s\W?)+ | @\w+@
    | <[^\d]* | <.*> | \[.*\] | \(.*\) | .*\[secret\].* | ENC[(\[].* | op://.*
    # Redacted or elided text.
    | [\W_xX]* | .*(?:\.\.\.|…|\*\*\*|[xX]{5}).*
    # A file path.
    | (?:~|\.{1,2})/.* | /(?:run|etc|var|home|usr|opt|tmp|mnt|dev|path|root|Users)/.* | [A-Z]:\\.*
    | (?i:
        (?:.*[\W_])?(?:your|insert|replace|enter)[\W_].* | .*[\W_]here
        | (?:your|my|the|some|new|old|user|db|example|sample|dummy|fake|test)?[\W_]?
          (?:api|access|auth|secret(?=[\W_]?key))?[\W_]?
          (?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|value)
        | your[a-z]*(?:password|secret|token|key)(?:here)? | change[\W_]?(?:me|it|this)
        | none|null|nil|undefined|true|false|yes|no|on|off|empty|required|optional|redacted|hidden|masked|placeholder
        | todo|tbd|n/a|example|str|string|text|bytes|int|bool|boolean|any|number|secretstr|securestring|varchar
    )
    # The name of a variable that holds the secret.
    | [A-Z_]*_(?:PASSWORD|PASS|PWD|SECRET|TOKEN|KEY)
"""
_EXPRESSION = r"""(?x)
    # A call or a subscript, which may be cut off at a quote or a space, or a generic type.
    [&*!@]?[A-Za-z_][\w.:>?-]*+(?:[(\[][\w$]*+(?:[.,("'\[=:].*|[)\]](?:[.,;)\]}(\[].*)?)?|<[A-Za-z]+>\W*)
    # An attribute of a common object, a PowerShell command, or a keyword that starts an expression.
    | (?:self|this|os|process|config|settings|var|args|req|request|form|data|user|env|props|e)\.[\w.]+\W*
    | (?:ConvertTo|Read|Get|New)-[A-Z]\w+ | await|new|lambda|function|async|not|if|require|typeof
"""
_VARIABLE_NAME = r"""(?x)
    [A-Za-z_]++(?:(?:\.|::|->)[A-Za-z_]++)++\W* | [!&*:?][A-Za-z_]+
    | (?=.*(?:_|[a-z][A-Z]))[a-z_][A-Za-z_]*?(?i:password|passwd|secret|token|hash|pwd?|pass|key|input)[A-Za-z_]*+\W*
    | (?i:password|secret|token)[A-Z_][A-Za-z_]*\W*
"""


def is_placeholder(value: str) -> bool:
    """Return whether `value` is a placeholder, a variable reference, a type name or an existing mask."""
    return re.fullmatch(_PLACEHOLDER, value) is not None


def is_expression(value: str) -> bool:
    """Return whether the unquoted `value` is the start of a source code expression rather than a literal."""
    return re.fullmatch(_EXPRESSION, value) is not None


def is_variable_name(value: str) -> bool:
    """Return whether the unquoted `value`, in source code, would name a variable: `account.pw`, `hashed_password`."""
    return re.fullmatch(_VARIABLE_NAME, value) is not None
