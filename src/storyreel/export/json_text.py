"""Any result as JSON."""

import json
import os
from dataclasses import fields, is_dataclass
from typing import Any


def as_json(result: Any, indent: int | None = 2) -> str:
    def plain(value: Any) -> Any:
        return (
            {each.name: getattr(value, each.name) for each in fields(value)}
            if is_dataclass(value)
            else os.fspath(value)
        )

    return json.dumps(result, default=plain, indent=indent)
