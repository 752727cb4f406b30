BEGIN TRANSACTION;
CREATE TABLE tag_sets (id INTEGER PRIMARY KEY, tags TEXT NOT NULL UNIQUE);
INSERT INTO "tag_sets" VALUES(1,'["classify", "online"]');
CREATE TABLE traces (
        trace_id TEXT NOT NULL UNIQUE,
        created TEXT NOT NULL,
        tag_set INTEGER NOT NULL,
        has_feedback INTEGER NOT NULL,
        has_nul INTEGER NOT NULL,
        original_execution_time_ms REAL NOT NULL,
        is_plain INTEGER NOT NULL,
        logged_values TEXT,
        document TEXT NOT NULL
    );
INSERT INTO "traces" VALUES('sample','2024-05-01T12:00:00.000000',1,1,0,1.5,0,'{"arg:title:value":"Zoë","a.b":1099511627776,"arg:day:value":{"$type":"date","value":"2024-01-02"}}','{"trace_id":"sample","created":"2024-05-01T12:00:00.000000","original_execution_time_ms":1.5,"logged_values":{"arg:title:value":"Zoë","a.b":1099511627776,"arg:day:value":{"$type":"date","value":"2024-01-02"}},"models":[{"key":"paper-field","version":3}],"exception":null,"output":{"label":{"$type":"bytes","base64":"/w=="}},"feedback":false,"tags":["classify","online"],"parameters":{"title":true,"day":false},"format":1}');
CREATE INDEX by_time ON traces (created, trace_id);
CREATE INDEX by_tags ON traces (tag_set, created, trace_id);
CREATE INDEX with_feedback ON traces (tag_set, created, trace_id)
        WHERE has_feedback;
COMMIT;
