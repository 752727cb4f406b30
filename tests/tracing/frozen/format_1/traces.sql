BEGIN TRANSACTION;
CREATE TABLE tag_sets (id INTEGER PRIMARY KEY, tags TEXT NOT NULL UNIQUE);
INSERT INTO "tag_sets" VALUES(1,'["development", "online", "weigh"]');
INSERT INTO "tag_sets" VALUES(2,'["cached", "development", "online", "weigh"]');
INSERT INTO "tag_sets" VALUES(3,'["development", "online", "wait"]');
INSERT INTO "tag_sets" VALUES(4,'["ground_truth", "pears", "train"]');
INSERT INTO "tag_sets" VALUES(5,'["function:weigh", "ground_truth", "train"]');
INSERT INTO "tag_sets" VALUES(6,'["describe", "development", "online"]');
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
INSERT INTO "traces" VALUES('01a2b249-21d4-724f-8fb8-f6ae149426e9','2026-12-26T12:17:46.964591',1,0,0,1.846,1,'{"arg:grams:value":1,"metric:weigh:a.b":[1,null]}','{"trace_id":"01a2b249-21d4-724f-8fb8-f6ae149426e9","created":"2026-12-26T12:17:46.964591","original_execution_time_ms":1.846,"logged_values":{"arg:grams:value":1,"metric:weigh:a.b":[1,null]},"models":[{"key":"factor","version":0}],"exception":null,"output":2.0,"feedback":null,"tags":["weigh","online","development"],"parameters":{"grams":true},"format":1}');
INSERT INTO "traces" VALUES('01a2b249-21dd-70f0-9a8e-c525a6290df3','2026-12-26T12:17:46.973240',2,0,0,0.0605,1,'{"arg:grams:value":1,"metric:weigh:a.b":[1,null]}','{"trace_id":"01a2b249-21dd-70f0-9a8e-c525a6290df3","created":"2026-12-26T12:17:46.973240","original_execution_time_ms":0.0605,"logged_values":{"arg:grams:value":1,"metric:weigh:a.b":[1,null]},"models":[{"key":"factor","version":0}],"exception":null,"output":2.0,"feedback":null,"tags":["weigh","online","development","cached"],"parameters":{"grams":true},"format":1}');
INSERT INTO "traces" VALUES('01a2b249-21de-70c6-a3b6-adbdf9d0a496','2026-12-26T12:17:46.974198',1,0,0,0.0486,1,'{"arg:grams:value":0,"metric:weigh:a.b":[0,null]}','{"trace_id":"01a2b249-21de-70c6-a3b6-adbdf9d0a496","created":"2026-12-26T12:17:46.974198","original_execution_time_ms":0.0486,"logged_values":{"arg:grams:value":0,"metric:weigh:a.b":[0,null]},"models":[{"key":"factor","version":0}],"exception":"ZeroDivisionError: division by zero","output":null,"feedback":null,"tags":["weigh","online","development"],"parameters":{"grams":true},"format":1}');
INSERT INTO "traces" VALUES('01a2b249-21e0-700c-9a44-dec83e10330b','2026-12-26T12:17:46.976012',1,0,0,2.221,1,'{"arg:grams:value":"heavy","arg:grams:length":5}','{"trace_id":"01a2b249-21e0-700c-9a44-dec83e10330b","created":"2026-12-26T12:17:46.976012","original_execution_time_ms":2.221,"logged_values":{"arg:grams:value":"heavy","arg:grams:length":5},"models":[],"exception":"ArgumentValidationError: weigh() got a wrong argument. grams: Input should be a valid number","output":null,"feedback":null,"tags":["weigh","online","development"],"parameters":{"grams":true},"format":1}');
INSERT INTO "traces" VALUES('01a2b249-21e2-72c6-8cd3-25b421872d38','2026-12-26T12:17:46.978710',3,0,0,10.9742,1,'{}','{"trace_id":"01a2b249-21e2-72c6-8cd3-25b421872d38","created":"2026-12-26T12:17:46.978710","original_execution_time_ms":10.9742,"logged_values":{},"models":[],"exception":"CancelledError","output":null,"feedback":null,"tags":["wait","online","development"],"parameters":{},"format":1}');
INSERT INTO "traces" VALUES('01a2b249-21f2-71fb-a2a9-7274daebc632','2026-12-26T12:17:46.994507',4,1,0,0.0,0,'{"status":"ripe","n":{"$type":"int","hex":"0x400000000000000000"}}','{"trace_id":"01a2b249-21f2-71fb-a2a9-7274daebc632","created":"2026-12-26T12:17:46.994507","original_execution_time_ms":0.0,"logged_values":{"status":"ripe","n":{"$type":"int","hex":"0x400000000000000000"}},"models":[],"exception":null,"output":{"$type":"bytes","base64":"AA=="},"feedback":{"$type":"bytes","base64":"AA=="},"tags":["ground_truth","train","pears"],"parameters":null,"format":1}');
INSERT INTO "traces" VALUES('01a2b249-21f3-7248-8409-8d23f360c8a7','2026-12-26T12:17:46.995584',5,1,0,0.0,1,'{"input":8.0}','{"trace_id":"01a2b249-21f3-7248-8409-8d23f360c8a7","created":"2026-12-26T12:17:46.995584","original_execution_time_ms":0.0,"logged_values":{"input":8.0},"models":[],"exception":null,"output":0.25,"feedback":0.25,"tags":["ground_truth","train","function:weigh"],"parameters":null,"format":1}');
INSERT INTO "traces" VALUES('01a2b249-22d7-7395-9687-59d7a77f2fe8','2026-12-26T12:17:47.223917',1,0,0,0.0467,1,'{"arg:grams:value":4,"metric:weigh:a.b":[4,null]}','{"trace_id":"01a2b249-22d7-7395-9687-59d7a77f2fe8","created":"2026-12-26T12:17:47.223917","original_execution_time_ms":0.0467,"logged_values":{"arg:grams:value":4,"metric:weigh:a.b":[4,null]},"models":[{"key":"factor","version":0}],"exception":null,"output":0.5,"feedback":null,"tags":["weigh","online","development"],"parameters":{"grams":true},"format":1}');
INSERT INTO "traces" VALUES('01a2b249-22d7-7080-ab7a-e39a1b0c5e9c','2026-12-26T12:17:47.223128',6,1,1,0.7084,0,'{"arg:name:value":"Zoë\u0000🌱","arg:name:length":5,"arg:photo:value":{"$type":"bytes","base64":"/w=="}}','{"trace_id":"01a2b249-22d7-7080-ab7a-e39a1b0c5e9c","created":"2026-12-26T12:17:47.223128","original_execution_time_ms":0.7084,"logged_values":{"arg:name:value":"Zoë\u0000🌱","arg:name:length":5,"arg:photo:value":{"$type":"bytes","base64":"/w=="}},"models":[],"exception":null,"output":{"name":"Zoë\u0000🌱","day":{"$type":"date","value":"2024-01-02"},"pixels":{"$type":"array","shape":[2,2],"dtype":"|u1","base64":"AAECAw=="},"w":0.5},"feedback":false,"tags":["describe","online","development"],"parameters":{"name":true,"token":false,"photo":false},"format":1}');
CREATE INDEX by_time ON traces (created, trace_id);
CREATE INDEX by_tags ON traces (tag_set, created, trace_id);
CREATE INDEX with_feedback ON traces (tag_set, created, trace_id)
        WHERE has_feedback;
COMMIT;
PRAGMA user_version = 1;
