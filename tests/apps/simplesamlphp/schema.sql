PRAGMA journal_mode = WAL;
CREATE TABLE ideas (id INTEGER PRIMARY KEY, author TEXT NOT NULL, title TEXT NOT NULL);
CREATE TABLE remarks (idea INTEGER NOT NULL, writer TEXT NOT NULL, text TEXT NOT NULL);
INSERT INTO ideas (author, title) VALUES ('office', 'More bicycle racks'), ('office', 'Quiet hours on Fridays');
