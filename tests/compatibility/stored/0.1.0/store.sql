BEGIN TRANSACTION;
CREATE TABLE attempts (
    run_id TEXT NOT NULL,
    pipeline INTEGER NOT NULL,
    task INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    worker TEXT NOT NULL,
    state TEXT NOT NULL,
    claim TEXT,
    launched_at DOUBLE NOT NULL,
    ended_at DOUBLE,
    counts JSON,
    waiting_for TEXT,
    error TEXT,
    is_retryable BOOLEAN NOT NULL,
    is_settled BOOLEAN,
    node TEXT NOT NULL,
    connections JSON NOT NULL,
    is_endless BOOLEAN NOT NULL,
    is_stop_asked BOOLEAN NOT NULL,
    has_checkpointed BOOLEAN NOT NULL,
    progress_at DOUBLE,
    keeps JSON, home_id TEXT DEFAULT '' NOT NULL, last_lines TEXT, lag JSON,
    PRIMARY KEY (run_id, pipeline, task, epoch),
    FOREIGN KEY(run_id, pipeline, task) REFERENCES tasks (run_id, pipeline, number) ON DELETE CASCADE
);
INSERT INTO "attempts" VALUES('558492edf704483881a1080d9e778474',1,0,1,'3f5542a2db694b44bde50ae8b2b3ed32','SUCCEEDED','eab89470691d47b4bb351179b83f1ec8',1.79888460445408177373e+09,1.79888460464909219743e+09,NULL,NULL,NULL,0,1,'sample','{}',0,0,1,NULL,NULL,'03b68f3c11d544f69932f07ce7d8b2fb',NULL,NULL);
INSERT INTO "attempts" VALUES('f96bd36369504ea89cc4fb33983bd672',1,0,1,'3f5542a2db694b44bde50ae8b2b3ed32','FAILED','6b23ce71ad6e4363bad3c5138643894b',1.79888460467610311515e+09,1.79888460570278573037e+09,'{"Source[0]": {"orders": [30, 240]}, "Sink[0]": {"orders": [30, 240]}}',NULL,'job:1:189: Sink[0]-Jdbc: table failed: full',0,1,'sample','{}',0,0,1,1.79888460544995903967e+09,NULL,'03b68f3c11d544f69932f07ce7d8b2fb','2027-01-02 10:10:04.682+00:00 INFO    [pipeline 1 task 0 attempt 1] prepare starts in process 20997
2027-01-02 10:10:04.687+00:00 INFO    [pipeline 1 task 0 attempt 1] orders goes to failed
2027-01-02 10:10:04.691+00:00 INFO    [pipeline 1 task 0 attempt 1] Sink[0]-Jdbc delivers exactly once: rows commit with their checkpoint, in _qanat_commits
2027-01-02 10:10:05.702+00:00 INFO    [pipeline 1 task 0 attempt 1] FAILED: job:1:189: Sink[0]-Jdbc: table failed: full
',NULL);
INSERT INTO "attempts" VALUES('bae2f1cddf254b8fb4e18579fa0121e8',1,0,1,'3f5542a2db694b44bde50ae8b2b3ed32','STOPPED','85ea48618600461794081b139f805382',1.79888460575897336009e+09,1.79888460623488736153e+09,NULL,NULL,NULL,0,1,'sample','{}',0,1,1,1.79888460586448526378e+09,NULL,'03b68f3c11d544f69932f07ce7d8b2fb',NULL,NULL);
INSERT INTO "attempts" VALUES('a299e9d4539142ba8959cace1871c790',1,0,1,'3f5542a2db694b44bde50ae8b2b3ed32','STOPPED','f1c510b0dbcb4a53a91b6bf624875092',1.79888460628265285492e+09,1.79888460647650313376e+09,NULL,NULL,NULL,0,1,'sample','{}',0,1,1,NULL,NULL,'03b68f3c11d544f69932f07ce7d8b2fb',NULL,NULL);
INSERT INTO "attempts" VALUES('eb6b3a9c65c74cc9a3f9350ec01b04a0',1,0,1,'3f5542a2db694b44bde50ae8b2b3ed32','SUCCEEDED','91746172650f471a86e84d2ce90ff181',1.79888460726396322252e+09,1.79888460736102271083e+09,NULL,NULL,NULL,0,1,'sample','{}',0,0,0,NULL,NULL,'03b68f3c11d544f69932f07ce7d8b2fb',NULL,NULL);
INSERT INTO "attempts" VALUES('60b098883527425aacac43c7d4fa4242',1,0,1,'3f5542a2db694b44bde50ae8b2b3ed32','SUCCEEDED','92bec53a41b443a1b187fca198721978',1.79888460739912271497e+09,1.79888460740823578833e+09,NULL,NULL,NULL,0,1,'sample','{}',0,0,1,NULL,NULL,'03b68f3c11d544f69932f07ce7d8b2fb',NULL,NULL);
INSERT INTO "attempts" VALUES('ed077d1f8bef459099cc594086336435',1,0,1,'3f5542a2db694b44bde50ae8b2b3ed32','FAILED','5c6d38eafa974624b7f22554f2ba87b8',1.79888460743688535694e+09,1.79888460849176383014e+09,'{"Source[0]": {"orders": [34, 272]}, "Sink[0]": {"orders": [34, 272]}}',NULL,'load.json:1:189: Sink[0]-Jdbc: table loaded: full',0,1,'sample','{}',0,0,1,1.79888460843546533584e+09,NULL,'03b68f3c11d544f69932f07ce7d8b2fb','2027-01-02 10:10:07.439+00:00 INFO    [pipeline 1 task 0 attempt 1] prepare starts in process 21016
2027-01-02 10:10:07.473+00:00 INFO    [pipeline 1 task 0 attempt 1] orders goes to loaded
2027-01-02 10:10:07.479+00:00 INFO    [pipeline 1 task 0 attempt 1] Sink[0]-Jdbc delivers exactly once: rows commit with their checkpoint, in _qanat_commits
2027-01-02 10:10:08.491+00:00 INFO    [pipeline 1 task 0 attempt 1] FAILED: load.json:1:189: Sink[0]-Jdbc: table loaded: full
',NULL);
CREATE TABLE audit (
    id INTEGER NOT NULL,
    at DOUBLE NOT NULL,
    who TEXT NOT NULL,
    role TEXT,
    origin TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    outcome TEXT NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,1.79888460438234806058e+09,'(anonymous)','admin','127.0.0.1','set','secret password','done');
INSERT INTO "audit" VALUES(2,1.79888460439366936688e+09,'(anonymous)','admin','127.0.0.1','set','pool loads','done');
INSERT INTO "audit" VALUES(3,1.79888460445214200017e+09,'(anonymous)','admin','127.0.0.1','submit','Job 1 (sync)','done');
INSERT INTO "audit" VALUES(4,1.79888460467285776138e+09,'(anonymous)','admin','127.0.0.1','submit','Job 2 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(5,1.79888460575668215749e+09,'(anonymous)','admin','127.0.0.1','submit','Job 3 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(6,1.79888460614987611774e+09,'(anonymous)','admin','127.0.0.1','stop','Job 3 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(7,1.79888460628068780899e+09,'(anonymous)','admin','127.0.0.1','submit','Job 4 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(8,1.79888460645711445807e+09,'(anonymous)','admin','127.0.0.1','stop with a savepoint','Job 4 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(9,1.79888460652557587628e+09,'(anonymous)','admin','127.0.0.1','apply','workflow w of project-pydolphin, version 1','done');
INSERT INTO "audit" VALUES(10,1.79888460729237437251e+09,'(anonymous)','admin','127.0.0.1','apply','workflow w of project-pydolphin, version 2','done');
INSERT INTO "audit" VALUES(11,1.7988846073901414871e+09,'(anonymous)','admin','127.0.0.1','start','Workflow 927141702698249209 (w)','done');
INSERT INTO "audit" VALUES(12,1.79888460855109167096e+09,'(anonymous)','admin','127.0.0.1','create','token sample, with the admin role','done');
CREATE TABLE checkpoints (
    run_id TEXT NOT NULL,
    pipeline INTEGER NOT NULL,
    task INTEGER NOT NULL,
    checkpoint JSON NOT NULL,
    recent JSON NOT NULL,
    PRIMARY KEY (run_id, pipeline, task),
    FOREIGN KEY(run_id, pipeline, task) REFERENCES tasks (run_id, pipeline, number) ON DELETE CASCADE
);
INSERT INTO "checkpoints" VALUES('558492edf704483881a1080d9e778474',1,0,'{"format": 1, "sequence": 1, "position": 2, "counts": {"Source[0]": {"orders": [60, 480]}, "Sink[0]": {"orders": [60, 480]}}, "receipts": {}, "failures": {}}','[[1, 1, 1798884604.6339254, 1798884604.6397898, 157]]');
INSERT INTO "checkpoints" VALUES('f96bd36369504ea89cc4fb33983bd672',1,0,'{"format": 1, "sequence": 3, "position": 3, "counts": {"Source[0]": {"orders": [30, 240]}, "Sink[0]": {"orders": [30, 240]}}, "receipts": {}, "failures": {}}','[[1, 1, 1798884604.9461622, 1798884604.9503577, 155], [2, 1, 1798884605.196352, 1798884605.2003887, 157], [3, 1, 1798884605.4461963, 1798884605.4489813, 157]]');
INSERT INTO "checkpoints" VALUES('bae2f1cddf254b8fb4e18579fa0121e8',1,0,'{"format": 1, "sequence": 2, "position": 2, "counts": {"Source[0]": {"orders": [20, 160]}, "Sink[0]": {"orders": [20, 160]}}, "receipts": {"Sink[0]": {"moves": [], "part": 0}}, "failures": {}}','[[1, 1, 1798884606.1173618, 1798884606.1197684, 318], [2, 1, 1798884606.224308, 1798884606.226438, 320]]');
INSERT INTO "checkpoints" VALUES('a299e9d4539142ba8959cace1871c790',1,0,'{"format": 1, "sequence": 2, "position": [0, 2], "counts": {"Source[0]": {"default.default.default": [2, 8]}, "Sink[0]": {"default.default.default": [2, 8]}}, "receipts": {}, "failures": {}}','[[1, 1, 1798884606.4426737, 1798884606.4453468, 190], [2, 1, 1798884606.4676175, 1798884606.4694877, 190]]');
INSERT INTO "checkpoints" VALUES('60b098883527425aacac43c7d4fa4242',1,0,'{"format": 1, "sequence": 1, "position": {"n": [null, ["******", true]], "$sealed": "$qanat1$ada5f4ad0907$J2H95hsDROy44MolnE5dwxpmdpgix1/408pvQ1ikSLXXgW5X4YZHh/i4IQllRZPF8z7MN2UO"}, "counts": {}, "receipts": {}, "failures": {}}','[[1, 1, 1798884607.4064555, 1798884607.4064555, 227]]');
INSERT INTO "checkpoints" VALUES('ed077d1f8bef459099cc594086336435',1,0,'{"format": 1, "sequence": 3, "position": 3, "counts": {"Source[0]": {"orders": [30, 240]}, "Sink[0]": {"orders": [30, 240]}}, "receipts": {}, "failures": {}}','[[1, 1, 1798884607.7356603, 1798884607.7393882, 155], [2, 1, 1798884607.9857063, 1798884607.9880419, 157], [3, 1, 1798884608.235769, 1798884608.2401197, 157]]');
CREATE TABLE clients (
    run_id TEXT NOT NULL,
    heard_at DOUBLE NOT NULL,
    PRIMARY KEY (run_id),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE cluster_key (
    id INTEGER NOT NULL,
    certificate TEXT NOT NULL,
    private_key TEXT NOT NULL,
    PRIMARY KEY (id)
);
CREATE TABLE cluster_samples (
    number BIGINT NOT NULL,
    at DOUBLE NOT NULL,
    rows BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    lag_seconds DOUBLE,
    PRIMARY KEY (number)
);
INSERT INTO "cluster_samples" VALUES(0,1.79888460401182746894e+09,0,0,NULL);
CREATE TABLE courses (
    run_id TEXT NOT NULL,
    workflow_id TEXT NOT NULL,
    version INTEGER NOT NULL,
    "trigger" TEXT NOT NULL,
    logical_time DOUBLE NOT NULL,
    start JSON NOT NULL,
    is_dry BOOLEAN NOT NULL,
    backfill TEXT,
    round INTEGER NOT NULL,
    round_began_at DOUBLE,
    halt INTEGER NOT NULL,
    focus JSON,
    is_overdue BOOLEAN NOT NULL,
    outputs JSON NOT NULL,
    created_at DOUBLE NOT NULL,
    PRIMARY KEY (run_id),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE,
    FOREIGN KEY(workflow_id) REFERENCES workflows (id)
);
INSERT INTO "courses" VALUES('e94b35adda87424697994797eee93e43','5b9fc7cdc8dd4886b49d8abf904490a1',1,'schedule',1798884607.0,'{"format": 1, "values": {}, "inherited": {}, "steps": null, "priority": null, "failure_strategy": null, "worker_group": null, "chain": 0, "ancestors": [], "is_restricted": false}',0,NULL,1,1.79888460725156879428e+09,0,NULL,0,'{}',1.79888460723732328413e+09);
INSERT INTO "courses" VALUES('e82614e6cd22443083c0690d75238ad4','5b9fc7cdc8dd4886b49d8abf904490a1',2,'manual',1740787200.0,'{"format": 1, "values": {"word": [null, ["******", true]]}, "inherited": {}, "steps": null, "priority": null, "failure_strategy": null, "worker_group": null, "chain": 0, "ancestors": [], "is_restricted": false, "$sealed": "$qanat1$ada5f4ad0907$5SxxugyZZKrRg8EYE6xXe+ZeoM2vnq4ejqV6erHbm9yi2gNOsu2oTCIi3IWchAqP/VRYoE/5kl+PkURAFxBzsFTBMfu13VTqSwwsU78fzpAOT+5ntxyrfVdD7V66JHG/xH/Xl17lWAuc+iwCxVp2gqq1mtDdoihlDP4G10VVYBP5uFAKl5m56FPHzFbInvni3WXYsSiU5M2pDdDu7WD9YD+BAZJYK0vUerYbhHsc159kpj1i+ZcOjnYbUo64pCslWoBWRRwbVP2e9Zs31QOTe0ZLpDARWqKs7pei8vU+R86CFXqgmDNxjwHj9d+V"}',0,NULL,1,1.79888460739054465301e+09,0,NULL,0,'{}',1.798884607383361578e+09);
CREATE TABLE cursors (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    tables JSON NOT NULL,
    run_id TEXT,
    changed_at DOUBLE NOT NULL,
    PRIMARY KEY (name)
);
INSERT INTO "cursors" VALUES('sync',3,'{"format": 1, "run_id": "558492edf704483881a1080d9e778474", "pipeline": 1, "cursors": {"orders": {"column": "id", "value": "60", "state": {"top": "60", "floor": "-940", "seen": "zLxfaQitGJU6/kaO45NC8EfOeyViD4YtEGkq9JGMDyrJbiiI3abF3S2rfzPgE045YovUASfTHBBOAnrTdAsEmh03qkMCSGH6ws5xZojO5g8OqU6+bCk4VUgriDB74LnKWFWn7ID25yMunOIHyck5bPLjtcWnqw24T1FnopblKiOFcChnlsssND8BK6qcKWwmg4tLmbGzTP9u686Xd+g7rJ2uy7zGn13X7M6fBcNhO94jkZShmWAJjPfHeIoICSOIl1nINyHX7+MNBYELJD8nYJ37TPUQH5gGrNxF8gfn0T9d82cI6EQ5P61RNmxglrIb51rgCbf3DchzujoBNgbqhSD1/vOoHP8UUp7ipQXb3Z42T3SIvlfefSd7BjZyLqZoQYz3wkfhKGk2PTjlNHMLjZ2OVDWR4X7ayyB2WhJvBbKkjw6hs8FFCwjuA8qIQ+wxi3WhhxizTb0HvL8vOo9KUCRFrEz4f3uGXBX/YiFPBgpbkm/XELgx3LqPX0DQNsw7z4nGOUiBurhEA9ebfKONyr0DcYslAZqck81QXADIH3KUVCN/k6vdjKDdWgy/CVOACq9X5AIU64rlgAZrLzf3wXmdXV3bKIK9AD2oNFj5spW43GpWEnFTyfU11c119CVF", "columns": ["id"], "places": ["synced"], "types": ["bigint"], "written": ["id"]}, "owed": [], "is_edited": false, "earlier_state": null, "is_outdated": false}}}',NULL,1.79888460464716458319e+09);
CREATE TABLE definitions (
    workflow_id TEXT NOT NULL,
    version INTEGER NOT NULL,
    definition JSON NOT NULL,
    applied_at DOUBLE NOT NULL,
    PRIMARY KEY (workflow_id, version),
    FOREIGN KEY(workflow_id) REFERENCES workflows (id) ON DELETE CASCADE
);
INSERT INTO "definitions" VALUES('5b9fc7cdc8dd4886b49d8abf904490a1',1,'{"format": 1, "workflow": {"name": "w", "schedule": "* * * * * ?", "timezone": "UTC"}, "tasks": [{"name": "a", "task_type": "Shell", "command": "******"}], "$sealed": "$qanat1$ada5f4ad0907$Z/X0hr3RifKhq2hLppCzRNGX3x8VHq/z3GoZ9OWG05LBwgm06v/B9fiolMasqBX0GxLiUjCjHIl+KEQ/E2czTCR0H62fYIP0VYL8iUfkTAtBNDnbDM36F12m6yqFTp0OS2dvQvjg9cC3nLVIFEF1RosNpyx2tk1n4QPY2NS2bBoKNYiBO30LlEMuf3OCRXF0JuhojSEe01g2xgxnkusW706PhoC0Xpgk8/odYsqtrGPLy8E62g=="}',1.7988846065004401207e+09);
INSERT INTO "definitions" VALUES('5b9fc7cdc8dd4886b49d8abf904490a1',2,'{"format": 1, "workflow": {"name": "w", "schedule": "0 0 0 1 1 ? 2199", "timezone": "UTC"}, "tasks": [{"name": "count", "task_type": "Shell", "command": "******"}, {"name": "load", "deps": ["count"], "pool": "loads", "task_type": "SeaTunnel", "job": "load.json"}, {"name": "tell", "deps": ["load"], "task_type": "Shell", "command": "******"}], "$sealed": "$qanat1$ada5f4ad0907$5RnWF6B5a2qAIyKWKnLbqyYw9k3H/bM4nFB6w96UARkmLYMM95wPghHcj3RsTHvI/CFOjaDchTDO2TwWCYLDl8rxijMcEWaeqHkywg3PJ7ug5nWyxPXFD2I18kY9vNypV0yBuoW3w1zOqxnMZFS2SFow3SnWThAYVQEi2pjrpvXjrZdmm+TwBBbO+TmUr5UzmC9eSq9cUY0tCGbuhOKLkU4o4Ok+iEVL0QARrOWbz9qV7s3I3GoPEl1+NmWIZ0K4AevWqAASpjbsuuZWrkNfWadLSEH4Loh8Xl7xErGKnCGu7yhJIeMXXpX89VQxPcvxzrCzDFetG62xb96cQQoD9zpP66PaaO7ko7Y+bYSz7/wUL3csgRUC/zzeQNdB5qD/SnnQN6tbT8da8eXNzg9v9mx1xTjnnl85VBju2G0NGOJX5AROiAi4cUmm1y5re6MkntLFGkueDDnku0606ZmM/n407d7/zZ32UIcXe2fPhLJiOKAF7Bo/2LV5HFYlEtXS9zbGjGZ4IdETWiM5voCGD7WYsUktjTzUZMj9nss0ww1mNbcU/HxqAblIGZGhFZLjr95YS/zEIZ70gUKP6vKwLjqVWnNC0bTCKiAn3ZDtK70fTyn7ACpprpT5gleRI0BqLaygSSiSc5MpP8FrJH3QieAtzRhq5MKtVfYg0RPrRk93hg6xoP76FyiXK2XhSRuHs8KiMxdlWOLJF45GATlf7LciRKVm8Xt4IQEncpRy40DIwA7P1IS3iefR"}',1.7988846072854290008e+09);
CREATE TABLE events (
    id INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    at DOUBLE NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,'bae2f1cddf254b8fb4e18579fa0121e8',1.79888460614550423619e+09,'asked to stop');
INSERT INTO "events" VALUES(2,'a299e9d4539142ba8959cace1871c790',1.79888460645474171631e+09,'asked to stop with a savepoint');
INSERT INTO "events" VALUES(3,'e82614e6cd22443083c0690d75238ad4',1.79888460849698424343e+09,'step load failed: load.json:1:189: Sink[0]-Jdbc: table loaded: full');
CREATE TABLE files (
    workflow_id TEXT NOT NULL,
    digest TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (workflow_id, digest),
    FOREIGN KEY(workflow_id) REFERENCES workflows (id) ON DELETE CASCADE
);
INSERT INTO "files" VALUES('5b9fc7cdc8dd4886b49d8abf904490a1','$qanat1$ada5f4ad0907$63cfb088ca544e76e9320938fc1638f22f41d5bc4438ea943ec39c33b7577650',X'002471616E6174312461646135663461643039303724D5632EB30874A51F759AF0BC257BAE0D4779CBB638B47110D1DC33BD6E5D3A8ACF8B9DBA1FBA2C1031CD3CCE5832CC99237A7058A9CC9841330253756BD6BD26750DD43ECE32E14EE2E65A4C4BAB26231690FE4D5E90E9ECB9C8F549A91BE5AD36207B6ABE2491B70ED1E5F8F6F3729C039D9C14D421C769E8387A9E3EDBF894246B4A0EE759603E65E800CB2C444BBD8085C8E2AB819A2D2FA82E8C9D4C32CF3E937C7F62273AA0E6955BE8FC688B3A8327102BCF76ED9CEBAE1BE7809DB070B2C87896A129D80F801790442E5B2CBCE7A5875CD611831A614DAA45A0C312BEDFB9BCC9C5D3BD50D248911FF95879CD498D4583876005AF66956CB1A36D5C74B1422F99F1A6A20436857512EC5850AF8E81E43EDC766352F920D71F6E7A0BF6AD4154D40A4F57E518B2B4506260560F1F4568D4CA9909EC077286B9E7E27AB7A8DE906DF7871099AA069787F3FC457B3F5CB82A0EC6776FB3DE');
CREATE TABLE key_ids (
    id TEXT NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "key_ids" VALUES('ada5f4ad0907');
CREATE TABLE lag_alerts (
    run_id TEXT NOT NULL,
    channel TEXT NOT NULL,
    PRIMARY KEY (run_id, channel),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE leader (
    term BIGINT NOT NULL,
    worker TEXT,
    heard_at DOUBLE NOT NULL,
    began_at DOUBLE NOT NULL,
    policy JSON, scheduler TEXT,
    PRIMARY KEY (term)
);
INSERT INTO "leader" VALUES(1,NULL,1.79888460855036664016e+09,1.79888460396826386448e+09,'{"format": 1, "strategy": "WAIT", "queue_limit": 20000, "connection_cap": 32, "connection_caps": {}, "min_free_bytes": 268435456, "history_seconds": 3162240000.0, "checkpoint_interval_seconds": null, "checkpoint_timeout_seconds": null, "allocation": "SLOT_RATIO"}',NULL);
CREATE TABLE lost_nodes (
    id INTEGER NOT NULL,
    place TEXT NOT NULL,
    name TEXT NOT NULL,
    cause TEXT NOT NULL,
    at DOUBLE NOT NULL,
    PRIMARY KEY (id)
);
CREATE TABLE missed_ticks (
    workflow_id TEXT NOT NULL,
    first DOUBLE NOT NULL,
    last DOUBLE NOT NULL,
    count INTEGER NOT NULL,
    policy TEXT NOT NULL,
    PRIMARY KEY (workflow_id, first),
    FOREIGN KEY(workflow_id) REFERENCES workflows (id) ON DELETE CASCADE
);
CREATE TABLE outbox (
    id INTEGER NOT NULL,
    channel TEXT NOT NULL,
    occasion TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at DOUBLE NOT NULL,
    due_at DOUBLE,
    tries INTEGER NOT NULL,
    sent_at DOUBLE,
    error TEXT,
    PRIMARY KEY (id)
);
CREATE TABLE pipelines (
    run_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    share_count INTEGER,
    prepared JSON, follower_count INTEGER,
    PRIMARY KEY (run_id, number),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "pipelines" VALUES('558492edf704483881a1080d9e778474',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2375801", "origins": [], "replaces_target": false, "is_bulk": false}], "Sink[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2375801", "origins": [], "replaces_target": false, "is_bulk": false}]}, "shares": [["Source[0]", {"work": {"database": "shop.db", "queries": {"0": null}, "splits": [[0, "((((qanat_rows.`id` >= -940 AND NOT ((qanat_rows.`id` = '''')) AND qanat_rows.`id` <= 60 AND NOT ((qanat_rows.`id` = ''''))) OR (((qanat_rows.`id` = ''''))))))", ["id"], "zLxfaQitGJU6/kaO45NC8EfOeyViD4YtEGkq9JGMDyrJbiiI3abF3S2rfzPgE045YovUASfTHBBOAnrTdAsEmh03qkMCSGH6ws5xZojO5g8OqU6+bCk4VUgriDB74LnKWFWn7ID25yMunOIHyck5bPLjtcWnqw24T1FnopblKiOFcChnlsssND8BK6qcKWwmg4tLmbGzTP9u686Xd+g7rJ2uy7zGn13X7M6fBcNhO94jkZShmWAJjPfHeIoICSOIl1nINyHX7+MNBYELJD8nYJ37TPUQH5gGrNxF8gfn0T9d82cI6EQ5P61RNmxglrIb51rgCbf3DchzujoBNgbqhSD1/vOoHP8UUp7ipQXb3Z42T3SIvlfefSd7BjZyLqZoQYz3wkfhKGk2PTjlNHMLjZ2OVDWR4X7ayyB2WhJvBbKkjw6hs8FFCwjuA8qIQ+wxi3WhhxizTb0HvL8vOo9KUCRFrEz4f3uGXBX/YiFPBgpbkm/XELgx3LqPX0DQNsw7z4nGOUiBurhEA9ebfKONyr0DcYslAZqck81QXADIH3KUVCN/k6vdjKDdWgy/CVOACq9X5AIU64rlgAZrLzf3wXmdXV3bKIK9AD2oNFj5spW43GpWEnFTyfU11c119CVF"], [0, "qanat_rows.`id` < -940 AND NOT ((qanat_rows.`id` = ''''))"]]}, "estimated_rows": null, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "rows commit with their checkpoint, in _qanat_commits"}, "state": {"commit_table": [null, null, "_qanat_commits"], "place": "synced"}}}, "failed": {"Source[0]": {}}, "cursors": {"Source[0]": {"orders": {"column": "id", "value": "60", "state": {"top": "60", "floor": "-940", "seen": "zLxfaQitGJU6/kaO45NC8EfOeyViD4YtEGkq9JGMDyrJbiiI3abF3S2rfzPgE045YovUASfTHBBOAnrTdAsEmh03qkMCSGH6ws5xZojO5g8OqU6+bCk4VUgriDB74LnKWFWn7ID25yMunOIHyck5bPLjtcWnqw24T1FnopblKiOFcChnlsssND8BK6qcKWwmg4tLmbGzTP9u686Xd+g7rJ2uy7zGn13X7M6fBcNhO94jkZShmWAJjPfHeIoICSOIl1nINyHX7+MNBYELJD8nYJ37TPUQH5gGrNxF8gfn0T9d82cI6EQ5P61RNmxglrIb51rgCbf3DchzujoBNgbqhSD1/vOoHP8UUp7ipQXb3Z42T3SIvlfefSd7BjZyLqZoQYz3wkfhKGk2PTjlNHMLjZ2OVDWR4X7ayyB2WhJvBbKkjw6hs8FFCwjuA8qIQ+wxi3WhhxizTb0HvL8vOo9KUCRFrEz4f3uGXBX/YiFPBgpbkm/XELgx3LqPX0DQNsw7z4nGOUiBurhEA9ebfKONyr0DcYslAZqck81QXADIH3KUVCN/k6vdjKDdWgy/CVOACq9X5AIU64rlgAZrLzf3wXmdXV3bKIK9AD2oNFj5spW43GpWEnFTyfU11c119CVF", "columns": ["id"], "places": ["synced"], "types": ["bigint"], "written": ["id"]}, "owed": [], "is_edited": false, "earlier_state": null, "is_outdated": false}}}, "replaced": {"Source[0]": []}}',0);
INSERT INTO "pipelines" VALUES('f96bd36369504ea89cc4fb33983bd672',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2375801", "origins": [], "replaces_target": false, "is_bulk": false}], "Sink[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2375801", "origins": [], "replaces_target": false, "is_bulk": false}]}, "shares": [["Source[0]", {"work": {"database": "shop.db", "queries": {"0": null}, "splits": [[0, "(`id`) < (11)"], [0, "(`id`) >= (11) AND (`id`) < (21)"], [0, "(`id`) >= (21) AND (`id`) < (31)"], [0, "(`id`) >= (31) AND (`id`) < (41)"], [0, "(`id`) >= (41) AND (`id`) < (51)"], [0, "(`id`) >= (51)"]]}, "estimated_rows": 60, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "rows commit with their checkpoint, in _qanat_commits"}, "state": {"commit_table": [null, null, "_qanat_commits"], "place": "failed"}}}, "failed": {"Source[0]": {}}, "cursors": {}, "replaced": {}}',0);
INSERT INTO "pipelines" VALUES('bae2f1cddf254b8fb4e18579fa0121e8',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2375801", "origins": [], "replaces_target": false, "is_bulk": false}], "Sink[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2375801", "origins": [], "replaces_target": false, "is_bulk": false}]}, "shares": [["Source[0]", {"work": {"database": "shop.db", "queries": {"0": null}, "splits": [[0, "(`id`) < (11)"], [0, "(`id`) >= (11) AND (`id`) < (21)"], [0, "(`id`) >= (21) AND (`id`) < (31)"], [0, "(`id`) >= (31) AND (`id`) < (41)"], [0, "(`id`) >= (41) AND (`id`) < (51)"], [0, "(`id`) >= (51)"]]}, "estimated_rows": 60, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "files are staged, and shown once a checkpoint lists them"}, "state": {"orders": ["/the-working-folder/export", "/the-working-folder/export"]}}}, "failed": {"Source[0]": {}}, "cursors": {}, "replaced": {}}',0);
INSERT INTO "pipelines" VALUES('a299e9d4539142ba8959cace1871c790',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": "default", "schema": "default", "name": "default"}, "columns": [{"name": "id", "type": {"kind": "int", "precision": null, "scale": null, "children": [], "names": []}, "nullable": true, "length": null, "scale": null, "default": null, "comment": null, "native": null, "collation": null, "generated": false, "sink_type": null}], "keys": [], "comment": null, "catalog": "File", "zone": null, "server": "file://somewhere/the-working-folder/inbox", "origins": [], "replaces_target": false, "is_bulk": false}], "Sink[0]": [{"path": {"database": "default", "schema": "default", "name": "default"}, "columns": [{"name": "id", "type": {"kind": "int", "precision": null, "scale": null, "children": [], "names": []}, "nullable": true, "length": null, "scale": null, "default": null, "comment": null, "native": null, "collation": null, "generated": false, "sink_type": null}], "keys": [], "comment": null, "catalog": "File", "zone": null, "server": "file://somewhere/the-working-folder/inbox", "origins": [], "replaces_target": false, "is_bulk": false}]}, "shares": [["Source[0]", {"work": {"tables": "eJx1zssOgyAQBdB/mTUqD1HqrxgXPrAlpdAo9hHjv3douzKRBUNuztxQrxDazmqoYNBju9iQ7iYQGL0d9IQkCxedPP10Ne6c/NLMuM6/MlS9t8vNzVDVK7j2FivNgHl43/G9Ai4NMXMBtq3BVmN11DUAwYuytJ8fQDgjrDwppfKC8lRKQakQDamB/YGge6AEj4AfASZpHoE4ApwJFUF+CMri+wd5BAQW4NmaD4FSW94=", "rows_per_mark": 1, "bytes_per_mark": null}, "estimated_rows": null, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "rows commit with their checkpoint, in _qanat_commits"}, "state": {"commit_table": [null, null, "_qanat_commits"], "place": "saved"}}}, "failed": {"Source[0]": {}}, "cursors": {}, "replaced": {}}',0);
INSERT INTO "pipelines" VALUES('eb6b3a9c65c74cc9a3f9350ec01b04a0',1,NULL,NULL,NULL);
INSERT INTO "pipelines" VALUES('60b098883527425aacac43c7d4fa4242',1,NULL,NULL,NULL);
INSERT INTO "pipelines" VALUES('ed077d1f8bef459099cc594086336435',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2375801", "origins": [], "replaces_target": false, "is_bulk": false}], "Sink[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2375801", "origins": [], "replaces_target": false, "is_bulk": false}]}, "shares": [["Source[0]", {"work": {"database": "shop.db", "queries": {"0": null}, "splits": [[0, "(`id`) < (11)"], [0, "(`id`) >= (11) AND (`id`) < (21)"], [0, "(`id`) >= (21) AND (`id`) < (31)"], [0, "(`id`) >= (31) AND (`id`) < (41)"], [0, "(`id`) >= (41) AND (`id`) < (51)"], [0, "(`id`) >= (51)"]]}, "estimated_rows": 60, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "rows commit with their checkpoint, in _qanat_commits"}, "state": {"commit_table": [null, null, "_qanat_commits"], "place": "loaded"}}}, "failed": {"Source[0]": {}}, "cursors": {}, "replaced": {}}',0);
CREATE TABLE plans (
    run_id TEXT NOT NULL,
    "plan" JSON NOT NULL,
    PRIMARY KEY (run_id),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "plans" VALUES('558492edf704483881a1080d9e778474','{"format": 1, "settings": {"name": "sync", "is_streaming": false, "checkpoint_interval_seconds": null, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": null, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "Jdbc", "options": "{\"incremental.column\": \"id\", \"table_path\": \"orders\", \"url\": \"jdbc:sqlite:shop.db\", \"split.size\": 10}", "at": "job:1:42", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": "sync", "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "Jdbc", "options": "{\"url\": \"jdbc:sqlite:warehouse.db\", \"generate_sink_sql\": true, \"table\": \"synced\", \"enable_upsert\": false}", "at": "job:1:177", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": true, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"job.name": "sync"}}');
INSERT INTO "plans" VALUES('f96bd36369504ea89cc4fb33983bd672','{"format": 1, "settings": {"name": "SeaTunnel_Job", "is_streaming": false, "checkpoint_interval_seconds": 0.001, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": 40, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "Jdbc", "options": "{}", "at": "job:1:82", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "Jdbc", "options": "{}", "at": "job:1:189", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": true, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"checkpoint.interval": 1, "read_limit.rows_per_second": 40}, "$sealed": "$qanat1$ada5f4ad0907$iOFJnAV4iVHdqtyJ+kJbCJn5OCA5DCmj04Ny2CO37qOTUVYYY4QmiyNKGqYFOWrH7FIATIdUAkyq7wnQDUdwCEY/esSTIjMlxtJa+FJMlqudP65r0eeqd6vVfKb9Xvvst2QvewCSxaQyGDt2AiYLQUY5y6i0JaOwoxWpQFl6TJHOiRt/4UVTjQDsOeCIzAqq1y9KkPzGeLlfHrikl4a1A/ZPk4CrPIkRgr84iV3mtYmJoswAZ52mDZPfK5i7O5UsduRD6b/HygEVPHUKY12+3KQrIvBByzlMAVk0wu5f+/6+e7204K0D04GI2KCzTEmdJSLVSCWX68glkpNMwHbUkbMryEdqgsCq3FgVMrb0bS56WKPANlTIcJ0wHUBytnn5Iu7lF8Nm04h5487PH3wI43Cmgy3Fe1+25xb3ntRMgNZrziXiqCbPvomCETGwvtejoVKBKDkD2cOwpN+n/nPaDXvpx1fEbtf+zG7yJWiRr6t35NiCdMHSUJbcp8/7BTiDQ7sE86zBMHINlAN1SFUkkv1pSdJL8+9XD2YemNzOz5i9dArh4TJYe2X1MtnNva1q4n7eS5KVh2T1BcaBcQEV8tRdYqO84nVd+MnhL7SS6dH0rkIEM548py9J1KEZRXtRD1W4Td0Med6NByEfOJ6FxavdLo9I3QvP9V5TBf641tU1QVyOizltZSyAeLJm22pGsaKk/N8pDFi9JjJR2+2TNvb6BZGu3epWMUr2xLhYep8MY0m9jWYvPATveRsqhfQnIms9sRM69c89K5+AwEiRLlluD3MgJXC0V73/D1K0YsF7P3HY2OUo892TBk7GQpTMNLO/ZxrqUeXZFXZz8ZdxDxbbdEsjWS66tMKa2oAsWWdDHii//kAfp7Fh7WpthCtbj7aEnps5Z2o2EUcRGwq5kcL9//VskUdkI3ftVDxqEC5L1d/rEy9Hawou7s5F3PthTXSI+UKUQBXo41hMDSsObG21HqFJBvRzMmK2QzRZi0x6PQHxw+z1jy4/EqnbJ48isRvLm3re/fPZqeRoevQWQ5ZmTNzLQ9EBPhkt4i9LcsVyIww0hq9Wqa2S6xWMynGIr86lFLoClbmSMKF9EDkdYCZ6AOPpY3fjB0S5s0xESwx/Afl9Tz1Bq/dOL85riuPlilJqvNYXcaBDvYaPOSz+F3/aFFz2MgZaqQIBD2AJZrXo5KzMubUUNeiTLcVw6w5T5mHi7pHaRML65hYcjb0gHJFSBAFFwtGzQNvzWbIEnFMfdAbsGtr/qsm5NgFUCJrFUjAiwEypldzAUAW9Y3u/w+LiTB/w2UPWPDeQrnh48vPHojaGnxza3LB2mb9i7EXzFK0NISKaLpI+XLiynHE1ldusVpQUJ2BjZt8cijvhWluwA/6pDRhKyjsT/zDYX12LM0faSxgqZP9eZ+5RHpgs105LKTllIQ4vwKFnilU5mB/FKK7E1yOEX+Kk4AGCQUmVDllQQhpa5pl2yKBNo+dwazuP8bRfctNBljayWrFXZTbepcMg9fBfP7e3n9cPIooApeQ+6/OXTNQhvbzzkDWNNd1WZ70JpEXyq9WWE/A8wvUeEQ2CzqGXZlSIliF4b8aDgiLFJeky9RSq8hODfKymNGLIdo1Rv5048/viFrKoPyc8KVw7fTQTytmwbQcqLv4IdC9gh01IdWHOX2ebkivhyFN9RZxP+sx0jP4KklzIwz1OHayAIlcYi4FKBLtGeoKoiRRc3ADRIDOjZQc1jwnRV+qT+JCSKxYjkrKa2XBFLLUZiS5yGutLwaz47rJz0ZDmmUSXZB7Kousd0D51sPkyrXJ6/F3hIW25ZLVtgfhU0E9OZ3E3H/X/fkZdRhhZQwWm5E9pQf5jjH5ow31QORjBLEh0YPtMOPZC3vzKFk31ZmMTd5Am53T2QEimqU8ZnQYoWqRScS1rFkiPCPX2JJ3Y1Spf6xcUIU/I+YZ3PH0S9sVTC9bzoiCHBPMlsEnprgXOLdBQ/mO1qHxKVI8o4fYu4jUL1nJ54Uqj2Tyov2ez22O/YKUF4l6r9HLWlExWVUdy/szeHP3pGxeA0kFGy7fqLm9Lk9GGgzMIWwrYBM7VsXVXI4Ag7CUd68LkIe3VU4fbcA=="}');
INSERT INTO "plans" VALUES('bae2f1cddf254b8fb4e18579fa0121e8','{"format": 1, "settings": {"name": "SeaTunnel_Job", "is_streaming": false, "checkpoint_interval_seconds": 0.001, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": 40, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "Jdbc", "options": "{\"table_path\": \"orders\", \"url\": \"jdbc:sqlite:shop.db\", \"split.size\": 10}", "at": "job:1:82", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "LocalFile", "options": "{\"file_format_type\": \"json\", \"path\": \"export\"}", "at": "job:1:189", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"checkpoint.interval": 1, "read_limit.rows_per_second": 40}}');
INSERT INTO "plans" VALUES('a299e9d4539142ba8959cace1871c790','{"format": 1, "settings": {"name": "SeaTunnel_Job", "is_streaming": false, "checkpoint_interval_seconds": 0.001, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": 40, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "LocalFile", "options": "{\"path\": \"inbox\", \"file_format_type\": \"csv\", \"schema\": {\"fields\": {\"id\": \"int\"}}}", "at": "job:1:82", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "Jdbc", "options": "{\"url\": \"jdbc:sqlite:warehouse.db\", \"password\": {\"secret\": \"password\"}, \"generate_sink_sql\": true, \"table\": \"saved\", \"enable_upsert\": false}", "at": "job:1:203", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": true, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [[["password"], {"secret": "password"}]], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"checkpoint.interval": 1, "read_limit.rows_per_second": 40}}');
INSERT INTO "plans" VALUES('eb6b3a9c65c74cc9a3f9350ec01b04a0','{"format": 1, "$sealed": "$qanat1$ada5f4ad0907$tbJPUxh3apiYihY8fumvLbmGpBoojkYeU4pruYW+/acmrxEPgl8KfmRlkrrlV1I9Tc/mvfXebAjYVROhPJ+Ataho9cS7zYgaUNaJ/dbQkU2i4qlCd9SaDyOWjVem3M8wMdkFATzQpH9nLfJywHT9HShqAT1ZoCMTpXeIBi3/1sDGSjiIF70xwezSxymBGEG5PqP02dSCyj+fN8nnl9novN7csfQBEd9g7d9UQ4ZBj+wlELSHY+6t4nMPMDS+oboOBnjUulFh2eJak0xi2E8uqH+jSrs2YzmJ+BxTU+F2D0ZUKA0yh/3gBlWyUOmpLslc9O8SZl0qHbhUrWfMfNUHW89+48aqngEmn7XefAAxjgqTlVTiVNEgspDrSNEiW9ydMYK8s+e2ydSugsULO/IzM8YLcWkSIU0M6JsBRj/eOrnca8RTcbxH7L+xjXzvBGsaiQarLAIIvujDmQNeBSCZXU56vIOwuKkWJSJxbrW1/r5WnUaoVlGqvPcZVq+SuSxf5pLOIlX5wbXdp3ZG5lwWl/tp7te+b8OOSOi/c1lR9THnLwbuAqS+2MDvViwzgRPOyVnn90oRrX0rW4eY8BZwaswAomFjl7WOLEwaWBUkdDYYTjeA6f3om63XUJhcRXSExELD1J4/2lllWNSI7h877gPbDpGoEWvLi5ktimsZ8ld8VSZdgnI1jKZdbziGAxZ9J/GIv2fKwWfLydhHb46m6Tq9LoWFN5rCKh9spFFlhckHJky6+UhnNAck/A7TCQkimqj3vh1b14JDRtCdk3Mcw4nSH7z5/029MmMf4RVXKFrUPk2mTE4QBZKOpO8+iE4dM7S8hKD+93Ks7wGPfRA/lnmnJQ9dsQv0Yzc7I8Su1+mqirSxakU+rhPEjn+cuYTf9r1nI3nM78AWC5TvTlcc7Oan0QaP1f4YPySzRB2NLB54JLli3bUEgVw/jgzfHiLOd7MX6fLvb5EpDtCDE01mMIRDEKMHv1e6pZCHtv4yGK7EgTLtKUs6F7t+W1Hr/M1gEyMUH79hob4FgrK5bxZKXFhETm5Aid4brzevtER/Km87t3e1hHAFfTV5dQWDgHuQ7IzV6j/doT/XhTUlBgUbaqO8A1+vJ59aQRITE1hv5tZh3aCKtcxWFfbLa4E1Ezn4iwwu28QORSZABvqH8MKDYQ+j6H3eZG3pr5v9E6s2vjcc9bYfOb/nj1LFsM+XjYPEv9Wcadgh1+lTxfG5Q7Zdgh4Z6D6nupL15AsSPcoOSg36AEPAfeJ0qHVc4g/X+f464/4vFOFbqNkXdCaAfhxV8hi8d6tjmxXllTBsUb4bmbkddg0mxWhIpj6ZIDHR4V6rV2pQ6rgGDtnMQHIk8OKXFUEtz9FBvo0FtrRmRPUk4HnBqNxEwNgMOROXtflv+TyA2vz4FKwznYigaB6MOQR5i0CVMO0ShViSNOwY0YxKINOkCu/xP/AKafAJ7o0pAA=="}');
INSERT INTO "plans" VALUES('60b098883527425aacac43c7d4fa4242','{"format": 1, "$sealed": "$qanat1$ada5f4ad0907$WTRzmMIgMZ6Xc0gcURArSvqQj0plto6LFTAIUqidJp0QThvbq4LL5ZQP49BJJW0Gehs9uU7WbobYFuZoaWDyKCoP599aEmGX75B2KLia5t+ri482E5BAkbAwq+y9JLDy4Wq8WcWpx0Eb+CH11PoeqLaG+DU75M/f5pkQZ73Z/CGMcNjZkaBYa/TnPT9syyC6zQhQqd1/jORVFbgmdYx/wrkFBHIJpMTWTavBdUi3YYcfqrFaSw81x6r98k3gi7IuyO8RsCxkt1eoVvLEtriZHW8hM0766BiznJ4teL9EyJGKSANoolYBZGEY9X0nt7ZGIuSBd3PCPZOWCwJYvyEojHIo14kNHt+aklqId0MZKPUZ9kxGyiwM++ILT7dnkaY+7YcqOShBpuHmllQ1aP31EfDnCs56oFL87bibgsEQO1fZ422HJn3Vg0mg9NgqbZffyMEsY5zQXcUIIIE9lOIi1aFB9xzr+WgfA0Rj/WiJsP0BHZtjE8DjOMfusn1QVHoARdjkqwzP8L1FbxZ+al/d3y3q/366fOkSkMjdv3eUG080u+amVfkli1NjxaWpbemUEQH1xVn7XTnpuJAmH/lqrF6fkDL99/+3AnJLnHNlGYFofWDipod04uLV56f5ILyV4wPzWNsidvV1Een1aI4bUdbeoe+oiZjq2M2NP4FF/nwUKglOkJlzHB8w+lYyCduZIa28AyK38muUiDYqReAQD+oxAPtUbO+6kxkFCiRgQm81IEFy3hTaeUA7wx8tdundy4KMQXCYtJV1Wny2bzE1hJ8Kx6AW+KWr8MV7zyR30C0ZBTgzt5wkrg5CSqj0lSrwzxQuhkSaE+DbkD7WEJ+4XH8i1LopJK0IMhj6G5GQ7yfPR9/2FWKQ2N7ONxE6m3yuJck7vAdjYIgjFXNK43w+tqXAhUVAiCifCYr5rZRFGOIvGiJ0/iz0NXsGkmIqCRQsWADMqowDFpne69Y/QpYqqMNaA1yo2TXG3J2VIAgYITpJ20IiK2AoETyY9jdJwiKltgPzkdzKuYUS7SdoIXjzFOTqNfe5MGJZk84DeuDiSx77xIxiLcT+OB7jVFvY+tcE9DwaFT3ycW1baB7mEzhjyhOvckACLwlfiA7g4h3zODv0lBQONEi5cWw3PkNC+bWs916hy5g41CnfwIJfaXooWO1CJcPm+yRLQnr88caupZQSg3dAJTiLsMf9C9c33ph/1/lofkEDkUmRFpqC+IRzsnB0xfmtjWsQTD8/uhVXjxt1narG6Q1TiyUMm2EbAT8U3kQEi3aNJ3BYsUSH0WQSAsbNa7KBX7cSetH+vag7Iw9hdAchGmH1MIpoDNQHfDbvsafoyFKXQ5wzWOf9vYfXn/isx8ROwQTYU1vc6yPvd/a4kYbCduiLKg4rcQGHjY+jo4UAUIQ1JkEyb/vKo/Tuk0/Gb2YiUhIowt8xBvQLzPhUJFMSwXzhFV+MFBp46HTQsXbIGecQy0J6mkkLGgiwPyTNu/0v0nSTr3tBKOREAPLaOEm92yMcjwKFhGoTpMlZm56vF9A9dTKO0v/7RhicFsbyj3jdThZ0f6sS9AFINZLUDsOgwbxskKbOJLxkhr247yDNHauQxIaEN7diM8Om+/0uF4RmUE5eVqqr843dvpjyXg=="}');
INSERT INTO "plans" VALUES('ed077d1f8bef459099cc594086336435','{"format": 1, "settings": {"name": "SeaTunnel_Job", "is_streaming": false, "checkpoint_interval_seconds": 0.001, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": 40, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "Jdbc", "options": "{\"table_path\": \"orders\", \"url\": \"jdbc:sqlite:shop.db\", \"split.size\": 10}", "at": "load.json:1:82", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "Jdbc", "options": "{\"url\": \"jdbc:sqlite:warehouse.db\", \"generate_sink_sql\": true, \"table\": \"loaded\", \"enable_upsert\": false}", "at": "load.json:1:189", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": true, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"checkpoint.interval": 1, "read_limit.rows_per_second": 40}}');
CREATE TABLE qanat_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT qanat_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "qanat_version" VALUES('7');
CREATE TABLE resources (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body JSON NOT NULL,
    size INTEGER,
    told_until DOUBLE,
    PRIMARY KEY (kind, name)
);
INSERT INTO "resources" VALUES('secret','password','{"value": "******", "$sealed": "$qanat1$ada5f4ad0907$M5Z1NTgkfn4c9P8/EnmGgjnjAhkujK5Xr9nLmGTQyEulbItcWjR1+0O0s3bkcVUs0WLhwQ=="}',NULL,NULL);
INSERT INTO "resources" VALUES('pool','loads','{"size": 1}',1,NULL);
CREATE TABLE runs (
    id TEXT NOT NULL,
    job_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    owner TEXT NOT NULL,
    version INTEGER NOT NULL,
    needs JSON NOT NULL,
    created_at DOUBLE NOT NULL,
    started_at DOUBLE,
    stop_asked_at DOUBLE,
    stop_kind TEXT,
    stop_reason TEXT,
    ended_at DOUBLE,
    error TEXT,
    is_unsettled BOOLEAN NOT NULL,
    is_resumed BOOLEAN NOT NULL,
    fingerprint TEXT NOT NULL,
    turn JSON,
    lane TEXT,
    rank INTEGER,
    seniority DOUBLE,
    step_rank BIGINT,
    waiting_since DOUBLE,
    review_at DOUBLE,
    kind TEXT NOT NULL,
    parent_id TEXT,
    parent_step INTEGER,
    is_awaited BOOLEAN NOT NULL, name_key TEXT, held_since DOUBLE, continued_in TEXT, notice TEXT, folded_name TEXT,
    PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('558492edf704483881a1080d9e778474',1,'sync','FINISHED','',2,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888460444358396525e+09,1.79888460445408177373e+09,NULL,NULL,NULL,1.79888460465346908569e+09,NULL,0,0,'49973eac7cf9bc7e470a9fc4651da731473f44d263ac7b245fbe018d0feed7bd',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job',NULL,NULL,0,'75c75efe327a8ef35a072f25117961f5',NULL,NULL,NULL,'sync');
INSERT INTO "runs" VALUES('f96bd36369504ea89cc4fb33983bd672',2,'SeaTunnel_Job','FAILED','',2,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1798884604.6694,1.79888460467610311515e+09,NULL,NULL,NULL,1.79888460570829558367e+09,'job:1:189: Sink[0]-Jdbc: table failed: full',0,0,'$qanat1$ada5f4ad0907$iT/WwRMvYL5uLtzoPhbUtyTzIlLP+ZO9F0BaqDQ6Eg5wVbV5PiGcG/hO8Qp9YbzLVIh9lygfKv5GRCl1RToV91PfoPXCbmx/BV6k7OmOTtj3ahN36YxxNu9mLZY=',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job',NULL,NULL,0,'0993529ca83943448fb763c2ced06884',NULL,NULL,NULL,'seatunnel_job');
INSERT INTO "runs" VALUES('bae2f1cddf254b8fb4e18579fa0121e8',3,'SeaTunnel_Job','CANCELED','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888460575330805775e+09,1.79888460575897336009e+09,1.79888460614550423619e+09,'cancel','asked to stop',1.79888460623728919027e+09,NULL,0,0,'a7548b3295263de06c2bbcffe928ac2a44dcd9cfda5cab9a9be999c0bdbf99a5',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job',NULL,NULL,0,'0993529ca83943448fb763c2ced06884',NULL,NULL,NULL,'seatunnel_job');
INSERT INTO "runs" VALUES('a299e9d4539142ba8959cace1871c790',4,'SeaTunnel_Job','SAVEPOINT_DONE','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888460627525854115e+09,1.79888460628265285492e+09,1.79888460645474171631e+09,'savepoint','asked to stop with a savepoint',1.79888460647864437103e+09,NULL,0,0,'aa5a0536f3667f171f9f3d444939e4ce1117a35720dbdd2b4221f7d941d041d5',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job',NULL,NULL,0,'0993529ca83943448fb763c2ced06884',NULL,NULL,NULL,'seatunnel_job');
INSERT INTO "runs" VALUES('e94b35adda87424697994797eee93e43',927141702089064280,'w','FINISHED','',2,'{"format": 1, "pipelines": [], "tag_filter": {}, "priority": 0, "retry_times": 0, "retry_interval_seconds": 0, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888460723732328413e+09,1.79888460725156879428e+09,NULL,NULL,NULL,1.79888460736509609222e+09,NULL,0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'workflow',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('eb6b3a9c65c74cc9a3f9350ec01b04a0',927141702146896911,'w/a','FINISHED','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 0, "retry_interval_seconds": 0, "seniority": 1798884607.2373233, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888460725156879428e+09,1.79888460726396322252e+09,NULL,NULL,NULL,1.79888460736313772199e+09,NULL,0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'step','e94b35adda87424697994797eee93e43',1,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('e82614e6cd22443083c0690d75238ad4',927141702698249209,'w','FAILED','',5,'{"format": 1, "pipelines": [], "tag_filter": {}, "priority": 0, "retry_times": 0, "retry_interval_seconds": 0, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.798884607383361578e+09,1.79888460739054465301e+09,NULL,NULL,NULL,1.79888460849698424343e+09,'step load: load.json:1:189: Sink[0]-Jdbc: table loaded: full',0,0,'$qanat1$ada5f4ad0907$uTOXM2XFkKWv9hImpf/+soX6hneF8Qz20HiK8G3yTBpf/HRIWA+06Mfzv9P5hPwDbvggIg5vIYHXmdQt6pKdvDIZHUYsMa+eHnIRmpbNxgEl64YVvd9XwPb4rPA=',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'workflow',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('60b098883527425aacac43c7d4fa4242',927141702727496550,'w/count','FINISHED','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 0, "retry_interval_seconds": 0, "seniority": 1798884607.3833616, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888460739054465301e+09,1.79888460739912271497e+09,NULL,NULL,NULL,1.79888460740998816491e+09,NULL,0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'step','e82614e6cd22443083c0690d75238ad4',1,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('ed077d1f8bef459099cc594086336435',927141702891408747,'SeaTunnel_Job','FAILED','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": 1798884607.3833616, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888460742930603023e+09,1.79888460743688535694e+09,NULL,NULL,NULL,1.79888460849384784704e+09,'load.json:1:189: Sink[0]-Jdbc: table loaded: full',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job','e82614e6cd22443083c0690d75238ad4',2,0,'0993529ca83943448fb763c2ced06884',NULL,NULL,NULL,'seatunnel_job');
CREATE TABLE samples (
    run_id TEXT NOT NULL,
    number BIGINT NOT NULL,
    at DOUBLE NOT NULL,
    rows BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    lag_seconds DOUBLE,
    PRIMARY KEY (run_id, number),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE sessions (
    digest TEXT NOT NULL,
    token_digest TEXT,
    expires_at DOUBLE NOT NULL,
    PRIMARY KEY (digest)
);
CREATE TABLE steps (
    run_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    earlier_left INTEGER NOT NULL,
    review_at DOUBLE,
    since DOUBLE NOT NULL,
    started_at DOUBLE,
    tries INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    child_id TEXT,
    child_job_id BIGINT,
    is_overdue BOOLEAN NOT NULL,
    note TEXT,
    "values" JSON NOT NULL,
    chosen JSON NOT NULL,
    is_active BOOLEAN NOT NULL,
    PRIMARY KEY (run_id, number),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "steps" VALUES('e94b35adda87424697994797eee93e43',1,'SUCCEEDED',0,NULL,1.79888460736509609222e+09,1.79888460725156879428e+09,1,0,'eb6b3a9c65c74cc9a3f9350ec01b04a0',927141702146896911,0,NULL,'{}','[]',0);
INSERT INTO "steps" VALUES('e82614e6cd22443083c0690d75238ad4',1,'SUCCEEDED',0,NULL,1.79888460741185069085e+09,1.79888460739054465301e+09,1,0,'60b098883527425aacac43c7d4fa4242',927141702727496550,0,NULL,'{"n": [null, ["******", true]], "$sealed": "$qanat1$ada5f4ad0907$2crAJGdzdEBWIq1otrMvDCcZ4MLS7Xr3bda607Tibhv3E3JefTA+b4HlRxbkNa9oajDkJi8gSs0+Fxc="}','[]',0);
INSERT INTO "steps" VALUES('e82614e6cd22443083c0690d75238ad4',2,'FAILED',0,NULL,1.79888460849698424343e+09,1.79888460742930603023e+09,1,1,'ed077d1f8bef459099cc594086336435',927141702891408747,0,'load.json:1:189: Sink[0]-Jdbc: table loaded: full','{"n": [null, ["******", true]], "$sealed": "$qanat1$ada5f4ad0907$j30vR5ytgCZ5Aq09nNKLORoKFgZFKboDUGunZMyk3fjdHeLAhhw36rNByn63JJmSOaH+dLNMDk7ax1U="}','[]',0);
INSERT INTO "steps" VALUES('e82614e6cd22443083c0690d75238ad4',3,'NOT_RUN',0,NULL,1.79888460849698424343e+09,NULL,0,0,NULL,NULL,0,'load failed','{"n": [null, ["******", true]], "$sealed": "$qanat1$ada5f4ad0907$GgeJpYlAtWWMaqEt/5/cY7W9T7JXGqqPvIscLz9JZ9/76toSvsn+JeEHMk5R9Fe1a0Uqm9pr4ZolnOE="}','[]',0);
CREATE TABLE submissions (
    "key" TEXT NOT NULL,
    run_id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY ("key"),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE tallies (
    state TEXT NOT NULL,
    runs BIGINT NOT NULL
);
INSERT INTO "tallies" VALUES('PENDING',0);
INSERT INTO "tallies" VALUES('RUNNING',1);
INSERT INTO "tallies" VALUES('FINISHED',1);
INSERT INTO "tallies" VALUES('FAILED',1);
INSERT INTO "tallies" VALUES('CANCELED',1);
INSERT INTO "tallies" VALUES('SAVEPOINT_DONE',1);
INSERT INTO "tallies" VALUES('RUNNING',-1);
INSERT INTO "tallies" VALUES('FAILED',1);
CREATE TABLE tasks (
    run_id TEXT NOT NULL,
    pipeline INTEGER NOT NULL,
    number INTEGER NOT NULL,
    phase TEXT NOT NULL,
    state TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    due_at DOUBLE NOT NULL,
    failures INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    losses INTEGER NOT NULL,
    error TEXT,
    is_unsettled BOOLEAN NOT NULL,
    is_settling BOOLEAN NOT NULL,
    PRIMARY KEY (run_id, pipeline, number),
    FOREIGN KEY(run_id, pipeline) REFERENCES pipelines (run_id, number) ON DELETE CASCADE
);
INSERT INTO "tasks" VALUES('558492edf704483881a1080d9e778474',1,0,'prepare','DONE',1,1.79888460444358396525e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('f96bd36369504ea89cc4fb33983bd672',1,0,'prepare','FAILED',1,1798884604.6694,0,0,0,'job:1:189: Sink[0]-Jdbc: table failed: full',0,0);
INSERT INTO "tasks" VALUES('bae2f1cddf254b8fb4e18579fa0121e8',1,0,'prepare','STOPPED',1,1.79888460623728919027e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('a299e9d4539142ba8959cace1871c790',1,0,'prepare','STOPPED',1,1.79888460647864437103e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('eb6b3a9c65c74cc9a3f9350ec01b04a0',1,0,'prepare','DONE',1,1.79888460725156879428e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('60b098883527425aacac43c7d4fa4242',1,0,'prepare','DONE',1,1.79888460739054465301e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('ed077d1f8bef459099cc594086336435',1,0,'prepare','FAILED',1,1.79888460742930603023e+09,0,0,0,'load.json:1:189: Sink[0]-Jdbc: table loaded: full',0,0);
CREATE TABLE tickets (
    id INTEGER NOT NULL,
    gate TEXT NOT NULL,
    run_id TEXT NOT NULL,
    step INTEGER NOT NULL,
    since DOUBLE NOT NULL,
    rank INTEGER NOT NULL,
    held_at DOUBLE,
    place INTEGER,
    PRIMARY KEY (id),
    FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE tokens (
    digest TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    created_at DOUBLE NOT NULL,
    expires_at DOUBLE,
    revoked_at DOUBLE,
    PRIMARY KEY (digest)
);
INSERT INTO "tokens" VALUES('92d7b9b2a803ea3e086310eaa08612977ab67eb07d62c172d953f953c2d83058','sample','admin',1.79888460854881954194e+09,NULL,NULL);
CREATE TABLE workers (
    id TEXT NOT NULL,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    slots INTEGER,
    tags JSON NOT NULL,
    lock_path TEXT NOT NULL,
    heard_at DOUBLE NOT NULL,
    serves TEXT NOT NULL,
    url TEXT NOT NULL,
    free_bytes BIGINT,
    is_draining BOOLEAN NOT NULL,
    trouble TEXT, role TEXT DEFAULT 'master_and_worker' NOT NULL, label TEXT DEFAULT '' NOT NULL, release TEXT DEFAULT '' NOT NULL, home_id TEXT DEFAULT '' NOT NULL, log_address TEXT DEFAULT '' NOT NULL, load JSON, dask_trouble TEXT, grace_seconds DOUBLE,
    PRIMARY KEY (id)
);
CREATE TABLE workflows (
    id TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    digest TEXT NOT NULL,
    is_online BOOLEAN NOT NULL,
    is_schedule_on BOOLEAN NOT NULL,
    schedule TEXT,
    revision BIGINT NOT NULL,
    next_tick DOUBLE,
    last_tick DOUBLE NOT NULL,
    missed_until DOUBLE NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "workflows" VALUES('5b9fc7cdc8dd4886b49d8abf904490a1','project-pydolphin','w',2,'$qanat1$ada5f4ad0907$2SlRILrmsOzN1iwZbbUiP62MLWlfokUISBXJzXqSlxUR2/1Eke+xizX7BU6/BNgI/y21BnHN6CHEq4bWD60XqwJdRlnutTTsVNhh3yZ4jRbXg4ubIkb5fKZwvhY=',1,1,'0 0 0 1 1 ? 2199',2,7226582400.0,1798884607.0,0.0);
CREATE UNIQUE INDEX one_live_run_a_job_id ON runs (job_id) WHERE ended_at IS NULL;
CREATE INDEX runs_by_job_id ON runs (job_id, created_at);
CREATE INDEX runs_by_age ON runs (kind, created_at, id);
CREATE INDEX live_runs ON runs (owner, created_at) WHERE ended_at IS NULL;
CREATE INDEX live_runs_by_age ON runs (kind, created_at, id) WHERE ended_at IS NULL;
CREATE INDEX ended_runs ON runs (kind, ended_at, id) WHERE ended_at IS NOT NULL;
CREATE INDEX ended_runs_by_state ON runs (kind, state, ended_at, id) WHERE ended_at IS NOT NULL;
CREATE INDEX queue ON runs (owner, lane, rank, seniority, step_rank, created_at) WHERE lane IS NOT NULL;
CREATE INDEX runs_by_deadline ON runs (owner, kind, review_at) WHERE review_at IS NOT NULL;
CREATE INDEX runs_by_wait ON runs (waiting_since) WHERE waiting_since IS NOT NULL;
CREATE INDEX awaited_runs ON runs (parent_id) WHERE is_awaited;
CREATE INDEX awaited_ends ON runs (parent_id, ended_at) WHERE is_awaited AND ended_at IS NOT NULL;
CREATE TRIGGER tally_insert AFTER INSERT ON runs FOR EACH ROW WHEN (NEW.kind = 'job') BEGIN INSERT INTO tallies (state, runs) VALUES (NEW.state, 1); END;
CREATE TRIGGER tally_delete AFTER DELETE ON runs FOR EACH ROW WHEN (OLD.kind = 'job') BEGIN INSERT INTO tallies (state, runs) VALUES (OLD.state, -1); END;
CREATE TRIGGER tally_update AFTER UPDATE ON runs FOR EACH ROW WHEN (NEW.kind = 'job' AND OLD.state <> NEW.state) BEGIN INSERT INTO tallies (state, runs) VALUES (OLD.state, -1), (NEW.state, 1); END;
CREATE INDEX submissions_by_run ON submissions (run_id);
CREATE INDEX running_tasks ON tasks (run_id) WHERE state = 'RUNNING';
CREATE UNIQUE INDEX one_live_attempt_a_task ON attempts (run_id, pipeline, task) WHERE ended_at IS NULL;
CREATE INDEX live_attempts ON attempts (worker) WHERE ended_at IS NULL;
CREATE INDEX events_by_run ON events (run_id, id);
CREATE UNIQUE INDEX one_workflow_a_name ON workflows (name, project);
CREATE INDEX workflows_by_tick ON workflows (next_tick) WHERE next_tick IS NOT NULL;
CREATE UNIQUE INDEX one_run_a_tick ON courses (workflow_id, logical_time) WHERE trigger = 'schedule';
CREATE INDEX courses_by_logical_time ON courses (workflow_id, logical_time);
CREATE INDEX courses_by_age ON courses (workflow_id, created_at);
CREATE INDEX courses_by_backfill ON courses (backfill) WHERE backfill IS NOT NULL;
CREATE INDEX active_steps ON steps (run_id, number) WHERE is_active;
CREATE INDEX steps_by_deadline ON steps (run_id, review_at, number) WHERE review_at IS NOT NULL;
CREATE INDEX watching_steps ON steps (since) WHERE state = 'WATCHING';
CREATE UNIQUE INDEX one_ticket_a_gate ON tickets (run_id, step, gate);
CREATE UNIQUE INDEX one_ticket_a_place ON tickets (gate, place) WHERE held_at IS NOT NULL;
CREATE INDEX lines ON tickets (gate, rank, id) WHERE held_at IS NULL;
CREATE INDEX tickets_by_wait ON tickets (since) WHERE held_at IS NULL;
CREATE INDEX due_letters ON outbox (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX closed_letters ON outbox (created_at) WHERE due_at IS NULL;
CREATE INDEX children ON runs (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX live_namesakes ON runs (name_key, held_since) WHERE ended_at IS NULL;
CREATE INDEX ended_namesakes ON runs (name_key, created_at) WHERE ended_at IS NOT NULL;
CREATE INDEX held_runs ON runs (owner, name_key, held_since) WHERE held_since IS NOT NULL;
CREATE UNIQUE INDEX one_token_a_name ON tokens (name) WHERE revoked_at IS NULL;
CREATE INDEX audit_by_caller ON audit (who, id);
CREATE INDEX jobs_by_name ON runs (folded_name, created_at, id) WHERE folded_name IS NOT NULL;
CREATE INDEX running_runs ON runs (kind, created_at, id) WHERE state = 'RUNNING' AND ended_at IS NULL;
CREATE INDEX unsettled_runs ON runs (ended_at) WHERE is_unsettled;
CREATE INDEX missed_ticks_by_age ON missed_ticks (last);
COMMIT;
