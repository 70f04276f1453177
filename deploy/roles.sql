-- A database for Waypost, and two roles for it:
--
--   waypost_owner  owns the tables. Only `waypost migrate` and `waypost recover` run as it.
--   waypost_app    is what Waypost runs as. It cannot change or remove a log entry or a trigger.
--
-- Run this once, as a superuser, with psql 15 or newer and with WAYPOST_OWNER_PASSWORD and
-- WAYPOST_APP_PASSWORD in the environment. `--set name=NAME` replaces "waypost" in all three names.

\set ON_ERROR_STOP on
\if :{?name}
\else
    \set name waypost
\endif
\set owner :name _owner
\set app :name _app
\getenv owner_password WAYPOST_OWNER_PASSWORD
\getenv app_password WAYPOST_APP_PASSWORD
\if :{?owner_password}
\else
    DO $$ BEGIN RAISE 'Set WAYPOST_OWNER_PASSWORD.'; END $$;
\endif
\if :{?app_password}
\else
    DO $$ BEGIN RAISE 'Set WAYPOST_APP_PASSWORD.'; END $$;
\endif

CREATE ROLE :"owner" LOGIN PASSWORD :'owner_password';
CREATE ROLE :"app" LOGIN PASSWORD :'app_password';
CREATE DATABASE :"name" OWNER :"owner" ENCODING 'UTF8' TEMPLATE template0;
REVOKE ALL ON DATABASE :"name" FROM PUBLIC;
GRANT CONNECT ON DATABASE :"name" TO :"app";

\connect :name

REVOKE CREATE ON SCHEMA public FROM PUBLIC;
GRANT CREATE ON SCHEMA public TO :"owner";

-- These cover the tables of every later version too. `waypost migrate` takes UPDATE and DELETE
-- back for the log's entries.
ALTER DEFAULT PRIVILEGES FOR ROLE :"owner" GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO :"app";
ALTER DEFAULT PRIVILEGES FOR ROLE :"owner" GRANT SELECT, USAGE ON SEQUENCES TO :"app";
