CREATE DATABASE office;
USE office;

CREATE TABLE tasks (
  id int AUTO_INCREMENT PRIMARY KEY,
  title varchar(200) NOT NULL,
  owner varchar(80) NOT NULL DEFAULT '',
  priority enum('low', 'normal', 'high') NOT NULL DEFAULT 'normal',
  note text NOT NULL DEFAULT '',
  created datetime NOT NULL DEFAULT current_timestamp()
);

-- The server, not the form, says who added a row.
CREATE TRIGGER set_owner BEFORE INSERT ON tasks FOR EACH ROW SET NEW.owner = substring_index(user(), '@', 1);

INSERT INTO tasks (title) VALUES ('Water the plants'), ('Renew the parking permits'), ('Test the fire alarm');
