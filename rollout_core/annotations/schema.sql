-- Version 1 of the store. A later version may only add to it, and says so in `PRAGMA user_version`.
-- Times are ISO 8601, and `key` is always an episode's key.

-- One row, which rises with every write, so that readers know when to look again.
CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);

-- What one key press or one import did. It is undone as a whole.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0
);

-- Rows are only ever added. For each key, name and message, the last row that is not undone stands;
-- one with neither a value nor a note stands for a removal.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    change INTEGER NOT NULL REFERENCES changes,
    key TEXT NOT NULL,
    name TEXT, -- NULL for a note by itself
    message INTEGER, -- from 1; NULL for the whole episode
    value INTEGER, -- 1 for yes, 0 for no
    note TEXT,
    author TEXT,
    time TEXT NOT NULL
);
CREATE INDEX labels_by_key ON labels (key);
CREATE INDEX labels_by_name ON labels (name);

-- One row for each version of a scan. A name stands for the version with the highest `adopted`.
CREATE TABLE scans (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    version INTEGER NOT NULL, -- from 1, within the name
    definition TEXT NOT NULL, -- JSON: everything that decides the answers
    value_kind TEXT NOT NULL, -- flag, number or text
    adopted INTEGER, -- NULL while it has only been tried
    time TEXT NOT NULL,
    UNIQUE (name, version),
    UNIQUE (name, definition)
);

CREATE TABLE answers (
    scan INTEGER NOT NULL REFERENCES scans,
    key TEXT NOT NULL,
    part TEXT NOT NULL, -- '' for the episode; else a digest of one part of a transcript that was split
    status TEXT NOT NULL, -- answered, unclear, unreadable or failed
    value, -- a number or a text; NULL unless answered
    reason TEXT NOT NULL,
    messages TEXT NOT NULL, -- JSON: the numbers that the answer cites
    parts INTEGER NOT NULL,
    PRIMARY KEY (scan, part, key)
) WITHOUT ROWID;

-- A check of a judge. Its frame is every episode that could have been drawn for it.
CREATE TABLE checks (
    id INTEGER PRIMARY KEY,
    scan INTEGER NOT NULL REFERENCES scans,
    class TEXT NOT NULL, -- '' for a yes-or-no question
    time TEXT NOT NULL
);
CREATE TABLE frames (
    check_id INTEGER NOT NULL REFERENCES checks,
    key TEXT NOT NULL,
    verdict INTEGER NOT NULL,
    round INTEGER, -- from 1; NULL while it has not been drawn
    passed INTEGER NOT NULL DEFAULT 0, -- the person could not tell
    PRIMARY KEY (check_id, key)
) WITHOUT ROWID;
