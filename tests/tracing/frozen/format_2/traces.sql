BEGIN TRANSACTION;
CREATE TABLE tag_sets (id INTEGER PRIMARY KEY, tags TEXT NOT NULL UNIQUE);
INSERT INTO "tag_sets" VALUES(1,'["development", "online", "weigh"]');
INSERT INTO "tag_sets" VALUES(2,'["cached", "development", "online", "weigh"]');
INSERT INTO "tag_sets" VALUES(3,'["development", "online", "wait"]');
INSERT INTO "tag_sets" VALUES(4,'["ground_truth", "pears", "train"]');
INSERT INTO "tag_sets" VALUES(5,'["function:weigh", "ground_truth", "train"]');
INSERT INTO "tag_sets" VALUES(6,'["describe", "development", "online"]');
CREATE TABLE trace_keys (
        field TEXT NOT NULL,
        value TEXT NOT NULL,
        trace_id TEXT NOT NULL,
        PRIMARY KEY (field, value, trace_id)
    ) WITHOUT ROWID;
INSERT INTO "trace_keys" VALUES('parent_id','01a2b249-2bab-71c7-98cb-ee493280b5ca','01a2b249-2bac-70bb-95b8-d97b8de43a44');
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
INSERT INTO "traces" VALUES('01a2b249-2b15-7090-88d0-3a59be70f22b','2026-12-26T12:17:49.333144',1,0,0,1.1821,1,'{"arg:grams:value":1,"metric:weigh:a.b":[1,null]}','{"trace_id":"01a2b249-2b15-7090-88d0-3a59be70f22b","created":"2026-12-26T12:17:49.333144","original_execution_time_ms":1.1821,"logged_values":{"arg:grams:value":1,"metric:weigh:a.b":[1,null]},"models":[{"key":"factor","version":0}],"exception":null,"output":2.0,"feedback":null,"tags":["weigh","online","development"],"parameters":{"grams":true},"function":"weigh","status":"ok","origin":"online","is_cached":false,"queue_time_ms":0.0,"format":2}');
INSERT INTO "traces" VALUES('01a2b249-2b1b-7118-a080-4b28c00f55c7','2026-12-26T12:17:49.339280',2,0,0,0.0742,1,'{"arg:grams:value":1,"metric:weigh:a.b":[1,null]}','{"trace_id":"01a2b249-2b1b-7118-a080-4b28c00f55c7","created":"2026-12-26T12:17:49.339280","original_execution_time_ms":0.0742,"logged_values":{"arg:grams:value":1,"metric:weigh:a.b":[1,null]},"models":[{"key":"factor","version":0}],"exception":null,"output":2.0,"feedback":null,"tags":["weigh","online","development","cached"],"parameters":{"grams":true},"function":"weigh","status":"ok","origin":"online","is_cached":true,"queue_time_ms":0.0,"format":2}');
INSERT INTO "traces" VALUES('01a2b249-2b1b-7366-bd40-a799d769a83d','2026-12-26T12:17:49.339870',1,0,0,0.0357,1,'{"arg:grams:value":0,"metric:weigh:a.b":[0,null]}','{"trace_id":"01a2b249-2b1b-7366-bd40-a799d769a83d","created":"2026-12-26T12:17:49.339870","original_execution_time_ms":0.0357,"logged_values":{"arg:grams:value":0,"metric:weigh:a.b":[0,null]},"models":[{"key":"factor","version":0}],"exception":"ZeroDivisionError: division by zero","output":null,"feedback":null,"tags":["weigh","online","development"],"parameters":{"grams":true},"function":"weigh","status":"failed","origin":"online","is_cached":false,"queue_time_ms":0.0,"format":2}');
INSERT INTO "traces" VALUES('01a2b249-2b1d-7061-9c78-4f0f5980f7b2','2026-12-26T12:17:49.341097',1,0,0,1.1653,1,'{"arg:grams:value":"heavy","arg:grams:length":5}','{"trace_id":"01a2b249-2b1d-7061-9c78-4f0f5980f7b2","created":"2026-12-26T12:17:49.341097","original_execution_time_ms":1.1653,"logged_values":{"arg:grams:value":"heavy","arg:grams:length":5},"models":[],"exception":"ArgumentValidationError: weigh() got a wrong argument. grams: Input should be a valid number","output":null,"feedback":null,"tags":["weigh","online","development"],"parameters":{"grams":true},"function":"weigh","status":"refused","origin":"online","is_cached":false,"queue_time_ms":0.0,"format":2}');
INSERT INTO "traces" VALUES('01a2b249-2b1e-721e-a55c-ccb9abb10bb0','2026-12-26T12:17:49.342542',3,0,0,10.6198,1,'{}','{"trace_id":"01a2b249-2b1e-721e-a55c-ccb9abb10bb0","created":"2026-12-26T12:17:49.342542","original_execution_time_ms":10.6198,"logged_values":{},"models":[],"exception":"CancelledError","output":null,"feedback":null,"tags":["wait","online","development"],"parameters":{},"function":"wait","status":"cancelled","origin":"online","is_cached":false,"queue_time_ms":0.0,"format":2}');
INSERT INTO "traces" VALUES('01a2b249-2b2a-721c-9f52-ad8644132ffc','2026-12-26T12:17:49.354562',4,1,0,0.0,0,'{"status":"ripe","n":{"$type":"int","hex":"0x400000000000000000"}}','{"trace_id":"01a2b249-2b2a-721c-9f52-ad8644132ffc","created":"2026-12-26T12:17:49.354562","original_execution_time_ms":0.0,"logged_values":{"status":"ripe","n":{"$type":"int","hex":"0x400000000000000000"}},"models":[],"exception":null,"output":{"$type":"bytes","base64":"AA=="},"feedback":{"$type":"bytes","base64":"AA=="},"tags":["ground_truth","train","pears"],"parameters":null,"function":null,"status":"ok","origin":"ground_truth","is_cached":false,"queue_time_ms":0.0,"format":2}');
INSERT INTO "traces" VALUES('01a2b249-2b2b-7052-a2b6-f99d684dc0d5','2026-12-26T12:17:49.355098',5,1,0,0.0,1,'{"input":8.0}','{"trace_id":"01a2b249-2b2b-7052-a2b6-f99d684dc0d5","created":"2026-12-26T12:17:49.355098","original_execution_time_ms":0.0,"logged_values":{"input":8.0},"models":[],"exception":null,"output":0.25,"feedback":0.25,"tags":["ground_truth","train","function:weigh"],"parameters":null,"function":"weigh","status":"ok","origin":"ground_truth","is_cached":false,"queue_time_ms":0.0,"format":2}');
INSERT INTO "traces" VALUES('01a2b249-2bac-70bb-95b8-d97b8de43a44','2026-12-26T12:17:49.484187',1,0,0,0.0673,1,'{"arg:grams:value":4,"metric:weigh:a.b":[4,null]}','{"trace_id":"01a2b249-2bac-70bb-95b8-d97b8de43a44","created":"2026-12-26T12:17:49.484187","original_execution_time_ms":0.0673,"logged_values":{"arg:grams:value":4,"metric:weigh:a.b":[4,null]},"models":[{"key":"factor","version":0}],"exception":null,"output":0.5,"feedback":null,"tags":["weigh","online","development"],"parameters":{"grams":true},"function":"weigh","status":"ok","origin":"online","is_cached":false,"queue_time_ms":0.0,"format":2,"request_id":"r-1","parent_id":"01a2b249-2bab-71c7-98cb-ee493280b5ca"}');
INSERT INTO "traces" VALUES('01a2b249-2bab-71c7-98cb-ee493280b5ca','2026-12-26T12:17:49.483455',6,1,1,0.8806,0,'{"arg:name:value":"Zoë\u0000🌱","arg:name:length":5,"arg:photo:value":{"$type":"bytes","base64":"/w=="}}','{"trace_id":"01a2b249-2bab-71c7-98cb-ee493280b5ca","created":"2026-12-26T12:17:49.483455","original_execution_time_ms":0.8806,"logged_values":{"arg:name:value":"Zoë\u0000🌱","arg:name:length":5,"arg:photo:value":{"$type":"bytes","base64":"/w=="}},"models":[],"exception":null,"output":{"name":"Zoë\u0000🌱","day":{"$type":"date","value":"2024-01-02"},"pixels":{"$type":"array","shape":[2,2],"dtype":"|u1","base64":"AAECAw=="},"w":0.5},"feedback":false,"tags":["describe","online","development"],"parameters":{"name":true,"token":false,"photo":false},"function":"describe","status":"ok","origin":"online","is_cached":false,"queue_time_ms":0.1051,"format":2,"request_id":"r-1"}');
CREATE INDEX by_time ON traces (created, trace_id);
CREATE INDEX by_tags ON traces (tag_set, created, trace_id);
CREATE INDEX with_feedback ON traces (tag_set, created, trace_id)
        WHERE has_feedback;
CREATE INDEX keys_by_trace ON trace_keys (trace_id);
CREATE TRIGGER delete_keys AFTER DELETE ON traces BEGIN
        DELETE FROM trace_keys WHERE trace_id = old.trace_id;
    END;
COMMIT;
PRAGMA user_version = 2;
