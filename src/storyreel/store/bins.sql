-- bins.sqlite, version 1. `step` is the bin's present state among its steps; undo and redo move it.
CREATE TABLE IF NOT EXISTS bins (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,
    changed TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);

-- `label` names the change that led here. `clips` is a JSON list of `SavedClip`.
CREATE TABLE IF NOT EXISTS steps (
    bin TEXT NOT NULL REFERENCES bins ON DELETE CASCADE,
    step INTEGER NOT NULL,
    label TEXT NOT NULL,
    count INTEGER NOT NULL,
    seconds REAL NOT NULL,
    clips TEXT NOT NULL,
    PRIMARY KEY (bin, step)
);

PRAGMA user_version = 1;
