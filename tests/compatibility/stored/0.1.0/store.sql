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
INSERT INTO "attempts" VALUES('b74bacbc78024a489eee553b1804d46e',1,0,1,'443a2948cb634cd993b532a7cae66b65','SUCCEEDED','ef40da8f26cd4bf5a3bd9531415d084c',1.79888174879480290408e+09,1.79888174898059678081e+09,NULL,NULL,NULL,0,1,'sample','{}',0,0,1,1.79888174881448101999e+09,NULL,'b3260e480cd2423eb3a716e7ae870bd1',NULL,NULL);
INSERT INTO "attempts" VALUES('3c0c2602076c492cbfebd4413ae62a3f',1,0,1,'443a2948cb634cd993b532a7cae66b65','FAILED','d7574cf394594d5fb1b83bb14d01cca5',1.79888174902450561527e+09,1.79888175005729126932e+09,'{"Source[0]": {"orders": [30, 240]}, "Sink[0]": {"orders": [30, 240]}}',NULL,'job:1:189: Sink[0]-Jdbc: table failed: full',0,1,'sample','{}',0,0,1,1.79888174980503129959e+09,NULL,'b3260e480cd2423eb3a716e7ae870bd1','2027-01-02 09:22:29.028+00:00 INFO    [pipeline 1 task 0 attempt 1] prepare starts in process 31038
2027-01-02 09:22:29.033+00:00 INFO    [pipeline 1 task 0 attempt 1] orders goes to failed
2027-01-02 09:22:29.039+00:00 INFO    [pipeline 1 task 0 attempt 1] Sink[0]-Jdbc delivers exactly once: rows commit with their checkpoint, in _qanat_commits
2027-01-02 09:22:30.057+00:00 INFO    [pipeline 1 task 0 attempt 1] FAILED: job:1:189: Sink[0]-Jdbc: table failed: full
',NULL);
INSERT INTO "attempts" VALUES('5d7c2350b13b4dd8841e37f1b5647511',1,0,1,'443a2948cb634cd993b532a7cae66b65','STOPPED','a91d0530726849c7a2bf0a9bfe2f725c',1.79888175010532975193e+09,1.79888175060651874545e+09,NULL,NULL,NULL,0,1,'sample','{}',0,1,1,1.79888175022978377345e+09,NULL,'b3260e480cd2423eb3a716e7ae870bd1',NULL,NULL);
INSERT INTO "attempts" VALUES('4c539e92ac3c40f1a4f297c4fa96e256',1,0,1,'443a2948cb634cd993b532a7cae66b65','STOPPED','c0041e1433474d31af84ac227a588f3d',1.79888175064795756341e+09,1.79888175093445777889e+09,NULL,NULL,NULL,0,1,'sample','{}',0,1,1,1.79888175084385156625e+09,NULL,'b3260e480cd2423eb3a716e7ae870bd1',NULL,NULL);
INSERT INTO "attempts" VALUES('7601e9275e6544c4a485aa64b994c610',1,0,1,'443a2948cb634cd993b532a7cae66b65','SUCCEEDED','8ad3b8ae90c4480ba51e838d4854293f',1.79888175122970128054e+09,1.79888175136267256743e+09,NULL,NULL,NULL,0,1,'sample','{}',0,0,0,1.79888175132709360118e+09,NULL,'b3260e480cd2423eb3a716e7ae870bd1',NULL,NULL);
INSERT INTO "attempts" VALUES('658d0f368e0645c9aa134ef7e06320c0',1,0,1,'443a2948cb634cd993b532a7cae66b65','SUCCEEDED','937b0e82c3e843aa86a450709869d80e',1.79888175141900777823e+09,1.79888175143232440945e+09,NULL,NULL,NULL,0,1,'sample','{}',0,0,1,NULL,NULL,'b3260e480cd2423eb3a716e7ae870bd1',NULL,NULL);
INSERT INTO "attempts" VALUES('4896030ba0c54756adb2e069bc28a0e2',1,0,1,'443a2948cb634cd993b532a7cae66b65','FAILED','798e3e6810f94a0ca1d16b91a15ed3c5',1.79888175146446585659e+09,1.79888175255364012724e+09,'{"Source[0]": {"orders": [30, 240]}, "Sink[0]": {"orders": [30, 240]}}',NULL,'load.json:1:189: Sink[0]-Jdbc: table loaded: full',0,1,'sample','{}',0,0,1,1.79888175229557442666e+09,NULL,'b3260e480cd2423eb3a716e7ae870bd1','2027-01-02 09:22:31.468+00:00 INFO    [pipeline 1 task 0 attempt 1] prepare starts in process 31058
2027-01-02 09:22:31.519+00:00 INFO    [pipeline 1 task 0 attempt 1] orders goes to loaded
2027-01-02 09:22:31.524+00:00 INFO    [pipeline 1 task 0 attempt 1] Sink[0]-Jdbc delivers exactly once: rows commit with their checkpoint, in _qanat_commits
2027-01-02 09:22:32.549+00:00 INFO    [pipeline 1 task 0 attempt 1] FAILED: load.json:1:189: Sink[0]-Jdbc: table loaded: full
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
INSERT INTO "audit" VALUES(1,1.79888174871915292735e+09,'(anonymous)','admin','127.0.0.1','set','secret password','done');
INSERT INTO "audit" VALUES(2,1.79888174873179483418e+09,'(anonymous)','admin','127.0.0.1','set','pool loads','done');
INSERT INTO "audit" VALUES(3,1.79888174879331779482e+09,'(anonymous)','admin','127.0.0.1','submit','Job 1 (sync)','done');
INSERT INTO "audit" VALUES(4,1.79888174902048182486e+09,'(anonymous)','admin','127.0.0.1','submit','Job 2 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(5,1.79888175010407829279e+09,'(anonymous)','admin','127.0.0.1','submit','Job 3 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(6,1.79888175052557420727e+09,'(anonymous)','admin','127.0.0.1','stop','Job 3 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(7,1.7988817506457085609e+09,'(anonymous)','admin','127.0.0.1','submit','Job 4 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(8,1.79888175091566300395e+09,'(anonymous)','admin','127.0.0.1','stop with a savepoint','Job 4 (SeaTunnel_Job)','done');
INSERT INTO "audit" VALUES(9,1.7988817509833967686e+09,'(anonymous)','admin','127.0.0.1','apply','workflow w of project-pydolphin, version 1','done');
INSERT INTO "audit" VALUES(10,1.79888175126865530011e+09,'(anonymous)','admin','127.0.0.1','apply','workflow w of project-pydolphin, version 2','done');
INSERT INTO "audit" VALUES(11,1.79888175140243482589e+09,'(anonymous)','admin','127.0.0.1','start','Workflow 927129723782157972 (w)','done');
INSERT INTO "audit" VALUES(12,1.79888175276955366134e+09,'(anonymous)','admin','127.0.0.1','create','token sample, with the admin role','done');
CREATE TABLE checkpoints (
	run_id TEXT NOT NULL, 
	pipeline INTEGER NOT NULL, 
	task INTEGER NOT NULL, 
	checkpoint JSON NOT NULL, 
	recent JSON NOT NULL, 
	PRIMARY KEY (run_id, pipeline, task), 
	FOREIGN KEY(run_id, pipeline, task) REFERENCES tasks (run_id, pipeline, number) ON DELETE CASCADE
);
INSERT INTO "checkpoints" VALUES('b74bacbc78024a489eee553b1804d46e',1,0,'{"format": 1, "sequence": 1, "position": 2, "counts": {"Source[0]": {"orders": [60, 480]}, "Sink[0]": {"orders": [60, 480]}}, "receipts": {}, "failures": {}}','[[1, 1, 1798881748.969252, 1798881748.9721627, 157]]');
INSERT INTO "checkpoints" VALUES('3c0c2602076c492cbfebd4413ae62a3f',1,0,'{"format": 1, "sequence": 3, "position": 3, "counts": {"Source[0]": {"orders": [30, 240]}, "Sink[0]": {"orders": [30, 240]}}, "receipts": {}, "failures": {}}','[[1, 1, 1798881749.2974994, 1798881749.302967, 155], [2, 1, 1798881749.5470886, 1798881749.5501983, 157], [3, 1, 1798881749.796925, 1798881749.8003078, 157]]');
INSERT INTO "checkpoints" VALUES('5d7c2350b13b4dd8841e37f1b5647511',1,0,'{"format": 1, "sequence": 2, "position": 2, "counts": {"Source[0]": {"orders": [20, 160]}, "Sink[0]": {"orders": [20, 160]}}, "receipts": {"Sink[0]": {"moves": [], "part": 0}}, "failures": {}}','[[1, 1, 1798881750.4822285, 1798881750.4854395, 318], [2, 1, 1798881750.5931075, 1798881750.5961926, 320]]');
INSERT INTO "checkpoints" VALUES('4c539e92ac3c40f1a4f297c4fa96e256',1,0,'{"format": 1, "sequence": 2, "position": [0, 2], "counts": {"Source[0]": {"default.default.default": [2, 8]}, "Sink[0]": {"default.default.default": [2, 8]}}, "receipts": {}, "failures": {}}','[[1, 1, 1798881750.898039, 1798881750.9018211, 190], [2, 1, 1798881750.922821, 1798881750.9269896, 190]]');
INSERT INTO "checkpoints" VALUES('658d0f368e0645c9aa134ef7e06320c0',1,0,'{"format": 1, "sequence": 1, "position": {"n": [null, ["******", true]], "$sealed": "$qanat1$ada5f4ad0907$0nE9yOl/2w+E0niELjom9JFwWeKmEprSmSBfccsAAMFqD40cXaMhmj/Dkgdy0Jb0q7HAN45g"}, "counts": {}, "receipts": {}, "failures": {}}','[[1, 1, 1798881751.4302437, 1798881751.4302437, 227]]');
INSERT INTO "checkpoints" VALUES('4896030ba0c54756adb2e069bc28a0e2',1,0,'{"format": 1, "sequence": 3, "position": 3, "counts": {"Source[0]": {"orders": [30, 240]}, "Sink[0]": {"orders": [30, 240]}}, "receipts": {}, "failures": {}}','[[1, 1, 1798881751.78655, 1798881751.7908094, 155], [2, 1, 1798881752.0354848, 1798881752.03865, 157], [3, 1, 1798881752.2863975, 1798881752.2905736, 157]]');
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
INSERT INTO "cluster_samples" VALUES(0,1.79888174835249972345e+09,0,0,NULL);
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
INSERT INTO "courses" VALUES('dea5bbe8345b4a3e928c47918a3e5f9f','2b7d40dc85a448e088163ff5e09bdd9f',1,'schedule',1798881751.0,'{"format": 1, "values": {}, "inherited": {}, "steps": null, "priority": null, "failure_strategy": null, "worker_group": null, "chain": 0, "ancestors": [], "is_restricted": false}',0,NULL,1,1.79888175121099257473e+09,0,NULL,0,'{}',1.79888175119030070299e+09);
INSERT INTO "courses" VALUES('f9ca82730f4c437abf31a57734bfb57e','2b7d40dc85a448e088163ff5e09bdd9f',2,'manual',1740787200.0,'{"format": 1, "values": {"word": [null, ["******", true]]}, "inherited": {}, "steps": null, "priority": null, "failure_strategy": null, "worker_group": null, "chain": 0, "ancestors": [], "is_restricted": false, "$sealed": "$qanat1$ada5f4ad0907$okM0demcn0cuFZAwS8lnJGFOGw6/ukYAjtsXowoGUpPTzgjx3t1Y51mE1Mz52AV4NPAEr0jmXV0uNNE8XR8MTB30eGPyRRw/skHOp74kd4oaB04/mSIgoLuURe1imNSvOGtC5GK84fF6Jd+X6BrU5V59qbHXeHAoRPdMJduie7EYjkyXz/d+atiEmdie44nfQ6jYM0aCcpA0myexeKubS/xJutVkTJObpEyy6l0qUfUdn5tq9awrwZIB82jcYbJctcyMQHpc9j2MzD7ZTKTd7jSBe+AN4+HRSKtf2DKONtoTAzN3lYDq0HQ+Ayiw"}',0,NULL,1,1.79888175140546178812e+09,0,NULL,0,'{}',1.79888175138677978513e+09);
CREATE TABLE cursors (
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	tables JSON NOT NULL, 
	run_id TEXT, 
	changed_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "cursors" VALUES('sync',3,'{"format": 1, "run_id": "b74bacbc78024a489eee553b1804d46e", "pipeline": 1, "cursors": {"orders": {"column": "id", "value": "60", "state": {"top": "60", "floor": "-940", "seen": "zLxfaQitGJU6/kaO45NC8EfOeyViD4YtEGkq9JGMDyrJbiiI3abF3S2rfzPgE045YovUASfTHBBOAnrTdAsEmh03qkMCSGH6ws5xZojO5g8OqU6+bCk4VUgriDB74LnKWFWn7ID25yMunOIHyck5bPLjtcWnqw24T1FnopblKiOFcChnlsssND8BK6qcKWwmg4tLmbGzTP9u686Xd+g7rJ2uy7zGn13X7M6fBcNhO94jkZShmWAJjPfHeIoICSOIl1nINyHX7+MNBYELJD8nYJ37TPUQH5gGrNxF8gfn0T9d82cI6EQ5P61RNmxglrIb51rgCbf3DchzujoBNgbqhSD1/vOoHP8UUp7ipQXb3Z42T3SIvlfefSd7BjZyLqZoQYz3wkfhKGk2PTjlNHMLjZ2OVDWR4X7ayyB2WhJvBbKkjw6hs8FFCwjuA8qIQ+wxi3WhhxizTb0HvL8vOo9KUCRFrEz4f3uGXBX/YiFPBgpbkm/XELgx3LqPX0DQNsw7z4nGOUiBurhEA9ebfKONyr0DcYslAZqck81QXADIH3KUVCN/k6vdjKDdWgy/CVOACq9X5AIU64rlgAZrLzf3wXmdXV3bKIK9AD2oNFj5spW43GpWEnFTyfU11c119CVF", "columns": ["id"], "places": ["synced"], "types": ["bigint"], "written": ["id"]}, "owed": [], "is_edited": false, "earlier_state": null, "is_outdated": false}}}',NULL,1.79888174897820234295e+09);
CREATE TABLE definitions (
	workflow_id TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	definition JSON NOT NULL, 
	applied_at DOUBLE NOT NULL, 
	PRIMARY KEY (workflow_id, version), 
	FOREIGN KEY(workflow_id) REFERENCES workflows (id) ON DELETE CASCADE
);
INSERT INTO "definitions" VALUES('2b7d40dc85a448e088163ff5e09bdd9f',1,'{"format": 1, "workflow": {"name": "w", "schedule": "* * * * * ?", "timezone": "UTC"}, "tasks": [{"name": "a", "task_type": "Shell", "command": "******"}], "$sealed": "$qanat1$ada5f4ad0907$mvIwTfND5rgXPUmIb0tdrdl63KnKLUAIcFCDCBuYlex//Nj5XKY2NcKHbtjNiYaMqCoAGpBy+b4zhr3cGgTbONFTdbP5+yjHsG2MSSdToxjZAuacFIKt2XHK/p+i6Z4KbCXL5Y/yF/BBQSTrBdSvr/5NEmI0VTxkmvxfgIOT1fsd7SdXqMStQK/B5dDTVVBy6f4IDAPfQlLuJhMs6miqMezEblyYeRp6OG82iPuvqDmhWik67Q=="}',1.79888175095926928516e+09);
INSERT INTO "definitions" VALUES('2b7d40dc85a448e088163ff5e09bdd9f',2,'{"format": 1, "workflow": {"name": "w", "schedule": "0 0 0 1 1 ? 2199", "timezone": "UTC"}, "tasks": [{"name": "count", "task_type": "Shell", "command": "******"}, {"name": "load", "deps": ["count"], "pool": "loads", "task_type": "SeaTunnel", "job": "load.json"}, {"name": "tell", "deps": ["load"], "task_type": "Shell", "command": "******"}], "$sealed": "$qanat1$ada5f4ad0907$UyBtjFE1nCI4nvPNOxTa22jReo2Z7CY/FCMrvIl1wv8ZwUUwCnKz4xyrNLt8ljhD2Ns4r0fC7NntkhY4GtQWQmRddeDEpB3zAnK63YkR9//9w2tx+3dludp99LNKsw5nYnPlzTgrMG41bb2ysSHWNcv8TtJEo6zvJIEjKJ23yTm/okrJX8eEI/5NXkmhEaN/G5wHxgfzw+jGDo4HcB4ODOb6jGx8rDamqouMV3VaJKbvgtUIkN5+/emZ/eTBBLXbJSvd6gyJH80zSBWVQqOLAP3sb7221RpKxm+ZtBldapPGHC/Kvlj4sObhC3HKcbnfQozXe+YZFZXUWzqqyFQPT2QDmpnj82D47kZuC8lzZkI718NcVv1w66Lcga6TFMf4tJbW+GLwV11TECx3Qvo9xzR/idEAPBVU1OEPxLxwWY8NdYS7shXyOspOy0TfuZ+JQ+hNBzg6Q6kKIk0YDYI60gWwycL+aKvY/gt98En+ugov1WYRh5gpv10e49dKvUA/7JFlmhmvqCozJit+H48RGBp4SPd6gOosSHmLRo3RJgOofWsKME+Q7ZgZmXSZl+xqSQNlQbxhdnVsUYKKJSYBvqiz8BN2Tu5ufp18bhWwbiEAJGR+qKoEK7iq9Esms7U1MX8yMliouHLj/xaAbueQBDq/W+yuihTnvmBv3kRamTMr5Fy+PVaroYfuNwU9tjfZKDfennBN1kj1iktP+f59thG7q58hLYjZiv1kjMZWOmyWdcqQ/5R/H4eS"}',1.79888175125761532778e+09);
CREATE TABLE events (
	id INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,'5d7c2350b13b4dd8841e37f1b5647511',1.79888175051818823817e+09,'asked to stop');
INSERT INTO "events" VALUES(2,'4c539e92ac3c40f1a4f297c4fa96e256',1.79888175091361260417e+09,'asked to stop with a savepoint');
INSERT INTO "events" VALUES(3,'f9ca82730f4c437abf31a57734bfb57e',1.79888175260158634182e+09,'step load failed: load.json:1:189: Sink[0]-Jdbc: table loaded: full');
CREATE TABLE files (
	workflow_id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (workflow_id, digest), 
	FOREIGN KEY(workflow_id) REFERENCES workflows (id) ON DELETE CASCADE
);
INSERT INTO "files" VALUES('2b7d40dc85a448e088163ff5e09bdd9f','$qanat1$ada5f4ad0907$63cfb088ca544e76e9320938fc1638f22f41d5bc4438ea943ec39c33b7577650',X'002471616E6174312461646135663461643039303724ED393840B558C3F8C6FD86273ECEDCCCB44E0E4774229A7F9D38C7968D798C0B4ED9084BB2FEE4D2226D65E62F1F85537D356586CFB22CDAD5C16EBDD7A723959A020C549026CD8AEAAC8973AE7B7731291AE1C5554B1C0A21A899231FB9648311C81F8E3A6C5580259F1BCDD5C293739270DCD568205A60F64AE983A99F281665DE57EECCDDA5E8148BC360702F90ACB3C47413E7FB5DF22E9CF7977DDE0751E7DC19C6A119E57B4689BBF590079924726DFF488672C42A70C486E12B2C8ED9B50D1318F6FEDCD8222E74FE7BBD8046408D63A7F9398049FBF05FE5962BAEED3DE492F22250BDC3AE9AA623D862B8E125C476AFA1AEF09E53130403A4B057619E95CF33FA14A0CB31B8C6FEF5C48ED7EBFB6937307EFB5069D52D9D35D5B235FA15EC058E5E008CC45BBB3DC24694C4030660A8FB84F5F7E7C4B1663E840D558E31FB1EFC259E9CD852C806DD5209DE62994494220DB7470DEB');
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
INSERT INTO "leader" VALUES(1,NULL,1.79888175240898132321e+09,1.7988817483345136642e+09,'{"format": 1, "strategy": "WAIT", "queue_limit": 20000, "connection_cap": 32, "connection_caps": {}, "min_free_bytes": 268435456, "history_seconds": 3162240000.0, "checkpoint_interval_seconds": null, "checkpoint_timeout_seconds": null, "allocation": "SLOT_RATIO"}',NULL);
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
INSERT INTO "pipelines" VALUES('b74bacbc78024a489eee553b1804d46e',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2230523", "origins": [], "replaces_target": false}], "Sink[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2230523", "origins": [], "replaces_target": false}]}, "shares": [["Source[0]", {"work": {"database": "shop.db", "queries": {"0": null}, "splits": [[0, "((((qanat_rows.`id` >= -940 AND NOT ((qanat_rows.`id` = '''')) AND qanat_rows.`id` <= 60 AND NOT ((qanat_rows.`id` = ''''))) OR (((qanat_rows.`id` = ''''))))))", ["id"], "zLxfaQitGJU6/kaO45NC8EfOeyViD4YtEGkq9JGMDyrJbiiI3abF3S2rfzPgE045YovUASfTHBBOAnrTdAsEmh03qkMCSGH6ws5xZojO5g8OqU6+bCk4VUgriDB74LnKWFWn7ID25yMunOIHyck5bPLjtcWnqw24T1FnopblKiOFcChnlsssND8BK6qcKWwmg4tLmbGzTP9u686Xd+g7rJ2uy7zGn13X7M6fBcNhO94jkZShmWAJjPfHeIoICSOIl1nINyHX7+MNBYELJD8nYJ37TPUQH5gGrNxF8gfn0T9d82cI6EQ5P61RNmxglrIb51rgCbf3DchzujoBNgbqhSD1/vOoHP8UUp7ipQXb3Z42T3SIvlfefSd7BjZyLqZoQYz3wkfhKGk2PTjlNHMLjZ2OVDWR4X7ayyB2WhJvBbKkjw6hs8FFCwjuA8qIQ+wxi3WhhxizTb0HvL8vOo9KUCRFrEz4f3uGXBX/YiFPBgpbkm/XELgx3LqPX0DQNsw7z4nGOUiBurhEA9ebfKONyr0DcYslAZqck81QXADIH3KUVCN/k6vdjKDdWgy/CVOACq9X5AIU64rlgAZrLzf3wXmdXV3bKIK9AD2oNFj5spW43GpWEnFTyfU11c119CVF"], [0, "qanat_rows.`id` < -940 AND NOT ((qanat_rows.`id` = ''''))"]]}, "estimated_rows": null, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "rows commit with their checkpoint, in _qanat_commits"}, "state": {"commit_table": [null, null, "_qanat_commits"], "place": "synced"}}}, "failed": {"Source[0]": {}}, "cursors": {"Source[0]": {"orders": {"column": "id", "value": "60", "state": {"top": "60", "floor": "-940", "seen": "zLxfaQitGJU6/kaO45NC8EfOeyViD4YtEGkq9JGMDyrJbiiI3abF3S2rfzPgE045YovUASfTHBBOAnrTdAsEmh03qkMCSGH6ws5xZojO5g8OqU6+bCk4VUgriDB74LnKWFWn7ID25yMunOIHyck5bPLjtcWnqw24T1FnopblKiOFcChnlsssND8BK6qcKWwmg4tLmbGzTP9u686Xd+g7rJ2uy7zGn13X7M6fBcNhO94jkZShmWAJjPfHeIoICSOIl1nINyHX7+MNBYELJD8nYJ37TPUQH5gGrNxF8gfn0T9d82cI6EQ5P61RNmxglrIb51rgCbf3DchzujoBNgbqhSD1/vOoHP8UUp7ipQXb3Z42T3SIvlfefSd7BjZyLqZoQYz3wkfhKGk2PTjlNHMLjZ2OVDWR4X7ayyB2WhJvBbKkjw6hs8FFCwjuA8qIQ+wxi3WhhxizTb0HvL8vOo9KUCRFrEz4f3uGXBX/YiFPBgpbkm/XELgx3LqPX0DQNsw7z4nGOUiBurhEA9ebfKONyr0DcYslAZqck81QXADIH3KUVCN/k6vdjKDdWgy/CVOACq9X5AIU64rlgAZrLzf3wXmdXV3bKIK9AD2oNFj5spW43GpWEnFTyfU11c119CVF", "columns": ["id"], "places": ["synced"], "types": ["bigint"], "written": ["id"]}, "owed": [], "is_edited": false, "earlier_state": null, "is_outdated": false}}}, "replaced": {"Source[0]": []}}',0);
INSERT INTO "pipelines" VALUES('3c0c2602076c492cbfebd4413ae62a3f',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2230523", "origins": [], "replaces_target": false}], "Sink[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2230523", "origins": [], "replaces_target": false}]}, "shares": [["Source[0]", {"work": {"database": "shop.db", "queries": {"0": null}, "splits": [[0, "(`id`) < (11)"], [0, "(`id`) >= (11) AND (`id`) < (21)"], [0, "(`id`) >= (21) AND (`id`) < (31)"], [0, "(`id`) >= (31) AND (`id`) < (41)"], [0, "(`id`) >= (41) AND (`id`) < (51)"], [0, "(`id`) >= (51)"]]}, "estimated_rows": 60, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "rows commit with their checkpoint, in _qanat_commits"}, "state": {"commit_table": [null, null, "_qanat_commits"], "place": "failed"}}}, "failed": {"Source[0]": {}}, "cursors": {}, "replaced": {}}',0);
INSERT INTO "pipelines" VALUES('5d7c2350b13b4dd8841e37f1b5647511',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2230523", "origins": [], "replaces_target": false}], "Sink[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2230523", "origins": [], "replaces_target": false}]}, "shares": [["Source[0]", {"work": {"database": "shop.db", "queries": {"0": null}, "splits": [[0, "(`id`) < (11)"], [0, "(`id`) >= (11) AND (`id`) < (21)"], [0, "(`id`) >= (21) AND (`id`) < (31)"], [0, "(`id`) >= (31) AND (`id`) < (41)"], [0, "(`id`) >= (41) AND (`id`) < (51)"], [0, "(`id`) >= (51)"]]}, "estimated_rows": 60, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "files are staged, and shown once a checkpoint lists them"}, "state": {"orders": ["/the-working-folder/export", "/the-working-folder/export"]}}}, "failed": {"Source[0]": {}}, "cursors": {}, "replaced": {}}',0);
INSERT INTO "pipelines" VALUES('4c539e92ac3c40f1a4f297c4fa96e256',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": "default", "schema": "default", "name": "default"}, "columns": [{"name": "id", "type": {"kind": "int", "precision": null, "scale": null, "children": [], "names": []}, "nullable": true, "length": null, "scale": null, "default": null, "comment": null, "native": null, "collation": null, "generated": false, "sink_type": null}], "keys": [], "comment": null, "catalog": "File", "zone": null, "server": "file://somewhere/the-working-folder/inbox", "origins": [], "replaces_target": false}], "Sink[0]": [{"path": {"database": "default", "schema": "default", "name": "default"}, "columns": [{"name": "id", "type": {"kind": "int", "precision": null, "scale": null, "children": [], "names": []}, "nullable": true, "length": null, "scale": null, "default": null, "comment": null, "native": null, "collation": null, "generated": false, "sink_type": null}], "keys": [], "comment": null, "catalog": "File", "zone": null, "server": "file://somewhere/the-working-folder/inbox", "origins": [], "replaces_target": false}]}, "shares": [["Source[0]", {"work": {"tables": "eJx1zMsOgyAQBdB/mTU+QATxV4gLH9iaIjSKfcT474W2mzaBxTC5OXPlDq7ttIIaBjW2m3bp3w8IRqsHtXiSubNK7na5TOaUfNJsMp19ZF71Vm+zWaGWO5h2DpXT4HP3vPp9B380hMw4OI7Gt05aBS0BkB85Tvv1BohghLmoqgpzylJelIJy1iAJ+AuK/BewnAgaAIkCwd4NRQwUnPAAaAxQKkgAZQyUuGz8O5oXqVxcNw==", "rows_per_mark": 1, "bytes_per_mark": null}, "estimated_rows": null, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "rows commit with their checkpoint, in _qanat_commits"}, "state": {"commit_table": [null, null, "_qanat_commits"], "place": "saved"}}}, "failed": {"Source[0]": {}}, "cursors": {}, "replaced": {}}',0);
INSERT INTO "pipelines" VALUES('7601e9275e6544c4a485aa64b994c610',1,NULL,NULL,NULL);
INSERT INTO "pipelines" VALUES('658d0f368e0645c9aa134ef7e06320c0',1,NULL,NULL,NULL);
INSERT INTO "pipelines" VALUES('4896030ba0c54756adb2e069bc28a0e2',1,1,'{"format": 1, "tables": {"Source[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2230523", "origins": [], "replaces_target": false}], "Sink[0]": [{"path": {"database": null, "schema": null, "name": "orders"}, "columns": [{"name": "id", "type": {"kind": "bigint", "precision": null, "scale": null, "children": [], "names": []}, "nullable": false, "length": null, "scale": null, "default": null, "comment": null, "native": "INTEGER", "collation": null, "generated": false, "sink_type": null}], "keys": [{"kind": "PRIMARY_KEY", "name": null, "columns": ["id"], "descending": []}], "comment": null, "catalog": "SQLite", "zone": "UTC", "server": "65024 2230523", "origins": [], "replaces_target": false}]}, "shares": [["Source[0]", {"work": {"database": "shop.db", "queries": {"0": null}, "splits": [[0, "(`id`) < (11)"], [0, "(`id`) >= (11) AND (`id`) < (21)"], [0, "(`id`) >= (21) AND (`id`) < (31)"], [0, "(`id`) >= (31) AND (`id`) < (41)"], [0, "(`id`) >= (41) AND (`id`) < (51)"], [0, "(`id`) >= (51)"]]}, "estimated_rows": 60, "follows": false}]], "sinks": {"Sink[0]": {"guarantee": {"delivery": "exactly once", "reason": "rows commit with their checkpoint, in _qanat_commits"}, "state": {"commit_table": [null, null, "_qanat_commits"], "place": "loaded"}}}, "failed": {"Source[0]": {}}, "cursors": {}, "replaced": {}}',0);
CREATE TABLE plans (
	run_id TEXT NOT NULL, 
	"plan" JSON NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "plans" VALUES('b74bacbc78024a489eee553b1804d46e','{"format": 1, "settings": {"name": "sync", "is_streaming": false, "checkpoint_interval_seconds": null, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": null, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "Jdbc", "options": "{\"incremental.column\": \"id\", \"table_path\": \"orders\", \"url\": \"jdbc:sqlite:shop.db\", \"split.size\": 10}", "at": "job:1:42", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": "sync", "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "Jdbc", "options": "{\"url\": \"jdbc:sqlite:warehouse.db\", \"generate_sink_sql\": true, \"table\": \"synced\", \"enable_upsert\": false}", "at": "job:1:177", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": true, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"job.name": "sync"}}');
INSERT INTO "plans" VALUES('3c0c2602076c492cbfebd4413ae62a3f','{"format": 1, "settings": {"name": "SeaTunnel_Job", "is_streaming": false, "checkpoint_interval_seconds": 0.001, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": 40, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "Jdbc", "options": "{}", "at": "job:1:82", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "Jdbc", "options": "{}", "at": "job:1:189", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": true, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"checkpoint.interval": 1, "read_limit.rows_per_second": 40}, "$sealed": "$qanat1$ada5f4ad0907$IQ0B0eG/tJid9IZ/QJ+i0yJFpy/DVYCaFn2AmYTtaYd7EvBlhrqmkM9PKFTMvAXOEG0cgqBv9GLGVpFLIRhLzPDb8OJo4856DCNTxQS4TuLXgk5UKVUDrjAQcE+1WKEmZUV4jH0GDoSUnOBSvJZllmahnbAA4yh5pxcaw/VU0j6avl9PVJsywSM1KI1NPIb0fB5jDus9nPc91AeDuHes9oiVto8lbU9UGhGwrxtpwfRVRpmjKpPuMMBhPvzA+K5f3uqs3oUIt3U2sGlfKaRex1d94vDIRWOjyu1jXT6wzhRipH8ikmW8EohkJikU85Q4qdv3OX2uxDFJXOvUMMOHnwICZcmQlQc7awbhV/twIGkf5QzSC+qAq9j+j12pW4s6yWpnYSt3AtEHvbaMQ1e/hYr3f4ABoqNnPR8j1fBMifXWNmwccSP+zc/R2yrclqHv2caMK9rb4csWEG60KBP9bKLo6SpIqer+gk4l5zV1FBuZ1NKcif+U9waGg5yHTTBbfRn7yYI8yArdckjBOpKs1cZLpVQRnjjDTUeWuxGdDR+5LyBV9xfjcM+CdyLuagY3n2X4PuQ/On4xje3lacNWAQQVBP6Gni3FWkOVLjugE3FVQXBY7ydt1oXONGc1YlCav0n7HIhGJsMw68nabmD4MNPgQucYda5yaB+/tueYI/YB/LT0e6s4gBU2verGXI0VeYyMlhUmjd8GK7ftG51JLe6e3xkW3hA45uk+jNnaMAhwMAAV05OUWjxy1Tcek4iP5kPQdMrBqfec/WDyuU0KFKq+R3mcDKTn6s0g7yENsTuAVuPIVlGze5Nilt8LGQkfQhUuyFD+yWmE/pu3rmeNJhJlMdW80Y6wUEG8IYv0n0jGXoxIB8NOpUmrOJ8hyT9umaQpbwqaXlJt3pi9pNBuX9aePO5OiqHDpzJ+Ortfb0+HqgTzzyccCYncg6/LOYN+cRkqT+pJQRGOniFjT0hb/K/IES0ayHDi3OFA3sbUz5FHqYWTlXU+WC5rGIGJsB8eNc/Qm3L6voJGhulUtmH8Kv8ZstfKE4xXpORm+2rTiJg64OOJ6LKCaI95QkkmgTsg2y6+GXQefGlLXNxUzoq1c8E+e/8vozbBszrep0vlUrhsrnspojZArBS2ZqAJxwEYxgwhFPBkuEUXEimiHQsVQ/eUS0lEThEVkhEvru4jVbTT3P3zeSCHM4DtJE1hxSstf1A4jHxThsy9BrXfO5WXuYQ6A3jPidgy/qlGW2nuHbRhqKxOJc8U3B328ZAus9X7NQAXsb3OlbISXoFtYK6Bw0dotxEPxCkv8nGfkjyIObVNDwMSEhvgoJm3Cq6sMGUrP2WxNobj+Va+Fr7T93Qcy5BZyKDoVlYLk14VMDdB1Dg5GOrImZCeQ3BuiuztCNtUnA80DzJE+tBLYpZ2SH/bvwxx7drmUsrYIxGhc/r8GPvPIkAMzRyeqqzVjLn8TE2E7XRBI7KNeL4gggWNVb09PyTn6QU8NxS18HPBWW0H0YxOi6NXaookEktkwg2E8F5iPtoKvDAFb3/2IymslGFqNIgfI7smr6aSK+UICXfDCHw/pgKHJTYm8+chzrSv45API/sDqZo+EulAEw/c14o916oJoCxXm5dpD5tUjCv8FScksqM1xHIJAAN2vO4G22KpiD5420Au1nv9pRk/V0ctFUQR+RI7AgKeCTcozU+9VXcx6WRQypCDnWkIGoqw/M1FF+TqZh61GHP3tIEV1AaJFMMJS41g9B79MlxuokevEbcerF6XVsq4IgglD0W4cEZnujBBi0SO7EE4z8uxr1NJ348VnTzncsEDXrnDrozqmlKpVNQ06C6WRst5BVGsR8sY/3d20/lIOPo1oAyXvGsIE0JW1vJ2+fdPwFbor7fGOQW4FgPZfcgJlKsAEfUArH0iwtUXNBSJAmdIzTYcLObSCnEDcmMx62UUNzz2krFaSGtavdtBxyzlkAi1YMO8eQVRy2oRs0TWULDk9V9kbXd8+jQO2ZG2IRF7CE0++2quW1ElUxHIBWT6NmH/tcDrcwgj2lG1K2l3AUWoSspKdSXLFMNV+9hDdBzExQzWw7ybUaCpOEFm8lZqcWTym2TqR7lmTQ=="}');
INSERT INTO "plans" VALUES('5d7c2350b13b4dd8841e37f1b5647511','{"format": 1, "settings": {"name": "SeaTunnel_Job", "is_streaming": false, "checkpoint_interval_seconds": 0.001, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": 40, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "Jdbc", "options": "{\"table_path\": \"orders\", \"url\": \"jdbc:sqlite:shop.db\", \"split.size\": 10}", "at": "job:1:82", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "LocalFile", "options": "{\"file_format_type\": \"json\", \"path\": \"export\"}", "at": "job:1:189", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"checkpoint.interval": 1, "read_limit.rows_per_second": 40}}');
INSERT INTO "plans" VALUES('4c539e92ac3c40f1a4f297c4fa96e256','{"format": 1, "settings": {"name": "SeaTunnel_Job", "is_streaming": false, "checkpoint_interval_seconds": 0.001, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": 40, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "LocalFile", "options": "{\"path\": \"inbox\", \"file_format_type\": \"csv\", \"schema\": {\"fields\": {\"id\": \"int\"}}}", "at": "job:1:82", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "Jdbc", "options": "{\"url\": \"jdbc:sqlite:warehouse.db\", \"password\": {\"secret\": \"password\"}, \"generate_sink_sql\": true, \"table\": \"saved\", \"enable_upsert\": false}", "at": "job:1:203", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": true, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [[["password"], {"secret": "password"}]], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"checkpoint.interval": 1, "read_limit.rows_per_second": 40}}');
INSERT INTO "plans" VALUES('7601e9275e6544c4a485aa64b994c610','{"format": 1, "$sealed": "$qanat1$ada5f4ad0907$3nRRUrMFsqT6D/dl16IRzlHDqD0013ve85/HI35zV9HcbjtrzpBKKg8KCD/S8BO/+d6Sl25b1bFGD/iYE5lie4+JkrxmPvwgIhWiwmFGdstCL87Rcbd1/KTYbDixw+hdrZrc/LMVXjAhaHM/4JcpxRdghVEuqgD5ZIbtdddodenYDKR7UG/N6EVJYGizVRz7huPouwHDC+q7o80rnumpPuU83I9i4wpkAEa62yfBtASYM+S4Cqxx7KGp3McNPoqjph9uYvqGfaaDMyWb5nDLdJaV4RQGCengqDiIzbCVtKUoWfGZ5L9FTcKjDUQaaQ+zVwdOUnmn4tggWrXhs8cX2ELNBbaTbz5i1zbr/PphV+L4M45HR4/JlOoTEXUDLH4YIsBd3SXU0bhnY1AddGTZfx7icw5X4rXh9yToBMXvMN9JpTsAHIT5MHAfNNadMKKMHa9PlWQPunv9KRDT8c4F4NImgojB42hxUOBTbyKF5ZFi3IzcRCWwpZeCNiXO9a/HjEMlxKYjErLJDzRU2bvsBorvk7ff4/dV3BlEvaHty8PaLBkfI88PVPHY5PFGeyKueB3wjFFzqYbDTTkfWdt/rzTfxG0mTQfhsrXooqpvh9lpG9C3y3c/YZHCjnamzvDjptN30l6U3bkJ0it9k+0Do9yWNitbrL947Go4JkXRnNpexwMniZu8O72mzIKuOimMEqq6GGUQRbR9OZPBb8MfB5dVB0uaVs8ZAL/riG4DQSfQAiDe0inAFiUx1SC9/45ct+zXIe9fwK3vURdZUZZcrnATJ8AUFjql9NduzuXniBFri9z5VZ4I44zLSy9mvDU/tQ6XAQkJgJRG3/ERszpWKbSj7NSGIJp4Lp9vDAkkfELHy1kGaoQd/a9uIttXrir0pklgfdqke/RJ9IbPXrLki1tzILFa3NoKbWE+Wd9UZtSH8Ym1wEsg1glcVOIctzfc0ATSLMXk9Y3S6DVLRRY3UedkJr8UVmKhTPdye/llSPM5MHrdF437cNMfTeItWkEVp9v6EAAE8BH50EnXhGH1ep9BBN4QufEjY6nLR0v5XjFa/D2C2wZcBtwN0sqeaWggWHuTNtxH7IPR1G/LLNfyBpHOcsA0z8tbTSqGqY+E5Fl5FTmnobhxIo3U/+s1PXVDqRJpgEDfKyVhYOofYtE2ap9dD1iFDe4YxZ4e1fmtlV3rLORKUwtg+EbiaxY3ezhEIhVLKpdk44CwzXFEJQgmX2l3lqlzN6Ik/DDmqsCB/wKkvoa9GX/zWeKGB2VbzR8jG5DNg4+DGqfA47hpNYfsWshjze8NXOBqzENxGZxHJtIbGQdbJLmg3E6I5Lq39yaOEpMcXRXoHnLmYguVq8VLcrkAmI0EZMFB6usGGKrLNRwRSAUMhwkH1uHKXLQPYxDvIvIVDvV30MtztpXPWydPUmLi3sgbTM1hZaR6NTXbRA7RgYM4WI55FlrJ5yoGuQ=="}');
INSERT INTO "plans" VALUES('658d0f368e0645c9aa134ef7e06320c0','{"format": 1, "$sealed": "$qanat1$ada5f4ad0907$miRFhccABhbh22nCzdbHswoJTgWDWJq/hb7FRUy4kpiWyUg992cms8Tv1Ec+7g7evf8EMZcFFnk3viHt8ddkXcVgudIbj5eXaeu3fnZZ0rD+k9gBHTG5/RUdcVEvxURinBc4c5eW7l25BLK6yLlbbODTsMbzTnrf5Ax3emicY3Ymqt+66SpmxdWemtm5L4eu6YHeKT24YcV/n0fl+Qv4fZd8fXT00x2BQ+w//+WwB3PxlUayStkJgl9ZaSzZ2YcHd84DT5/Sv62chc9xr6Sy4w1kNB88mrc8SalDbq3Yl1ozYQ6FPdnnbNq+51IRt/Q6w/YwRZgZ5leI4Y78CYM3v7Qhfc2N0faHBEfBUU6Qe+q0SfKwpE9x807XY+UEH/Iiq6HWKcy49FODm+qwoHK47s0PfRwFLWJIINkhquv2pIwUlLyR0esAFlFugSWUDRKnMsMEtAhOer1UnsBLoQAN83/f0YQkO3/2Iw9vr8KFLCQ7lO6r+rGMpsdJmhGa9tU1n6q4PSBb8s3bmrGGAJStUFdo/Ro4PtztGdsjnJ60QsDpGgHr973QCbWD4r4KV/F3IMlC7tvenKeMxlL7oke9FxEmuN0pdeP5u7RLSjAyJbJ1GZdnxofLW54jwc52Qxxzx96GFTFtTO3IbxMWA6HYYEZesBsPbxmhmKISKdP7kgB0afQH+cbMxOPyS0H/oOblIuVLRapCehUCBM3sDq71Q6/L7IZHtv2PlXxLLkwugW2KKK47TQgAlvp6FsdgixHG3P5n6PHvT4TGvsGk+3FWojGCtrJ/U0PpENVXHb6eEMkN95OPrdkJol1HVL0xcUftThmVWPFdJO4XI4VOhdYfI5NP2qOVib1GfZvAFh6RX6b6bcbfd0yeKT3Ji96+CZmAfmXoJXdBBypZ907m8Ihf1qsDJjKuG38oueQxih6B9kufmYmAEdqV+xuTJQYWTmwZl+8d3b3mVv7zGNZ1qYRNq4O1YfsbNpba47zRNnGEeAx2QYDWJI3m2Ll3qNfZRLF1KFmr1s/u6fjaXVy2q3AR7sI46BHGi5JuwcmrH5A8bkJn6Msras7ymBlqdEJqUfu17H1IA9xaXVzNB/IrVd4kJib8QDlTltNrxNAT1+M9FyFiEvAqp2EbKxIY7/9rk5MIE2bfjKbpWcU712Y+D7+VCmL6/OrIQqMcWn0hhb8vljL1FZCUu+2L+XmXwDzSf/N+4IgR73kdWL2gXdNIfwFleik//+ibt+vel+ALJ/XCex6+CmPq5TrBidNjYGna36oE3V8BZLCFY2eBYJ4AOxADElM4hCgr+tVnej3stAvK/pv0s8h1QJhG0DjpbcBai7kYKZxICLqwnIeOjtBy8PxcUP9cCG30MzrZdDtcey82xT5fMnFsNhoKv95DtbKnq9k39tjT5nTSeCmdSBW2YhmeT0E2mcocT0Q4EVJO+KT/kZFvYl10hov0HGnC8lSWIIkV1dGIhpszUYWDnroef92LXBSy6I0cWP0JQZW+9Q7FktjzYOa6S5G6pWxNYf8kA3Ed/FhGcSGQXT5mCKxYh7h81NzSclvIJATdgMip2snqe4hs4W93RVlADimAkuFDsFxpTEnWuO1S1OMEPSFgM88BUmtvqYcgyyNDIAmJyDZ6ZfXvYw=="}');
INSERT INTO "plans" VALUES('4896030ba0c54756adb2e069bc28a0e2','{"format": 1, "settings": {"name": "SeaTunnel_Job", "is_streaming": false, "checkpoint_interval_seconds": 0.001, "checkpoint_timeout_seconds": null, "retry_times": 3, "retry_interval_seconds": 3, "stall_timeout_seconds": 1800.0, "rows_per_second": 40, "bytes_per_second": null, "tag_filter": {}, "priority": 0, "snapshots": [], "overlap": "allow", "resumes_failed_run": false, "skips_failed_tables": false, "verification": "never", "rejects_table": null, "rejects_path": null, "rejects_limit": 1000}, "pipelines": [{"number": 1, "sources": [{"id": "Source[0]", "role": "source", "name": "Jdbc", "options": "{\"table_path\": \"orders\", \"url\": \"jdbc:sqlite:shop.db\", \"split.size\": 10}", "at": "load.json:1:82", "inputs": [], "output_name": null, "parallelism": 1, "may_hold_checkpoint": false, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "sinks": [{"id": "Sink[0]", "role": "sink", "name": "Jdbc", "options": "{\"url\": \"jdbc:sqlite:warehouse.db\", \"generate_sink_sql\": true, \"table\": \"loaded\", \"enable_upsert\": false}", "at": "load.json:1:189", "inputs": ["Source[0]"], "output_name": null, "parallelism": 1, "may_hold_checkpoint": true, "database": null, "table_pattern": null, "table_options": "{}", "cursor_name": null, "references": [], "connection": null, "url": null}], "is_endless": false, "transforms": []}], "secrets": [], "warnings": [], "env": {"checkpoint.interval": 1, "read_limit.rows_per_second": 40}}');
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
INSERT INTO "resources" VALUES('secret','password','{"value": "******", "$sealed": "$qanat1$ada5f4ad0907$k/SRjW/RTMVyftjIZmw4L4DGxGK3b5G/QJ9VeSXTR3DG78I88EfSa7tLf5IfJ4KEIM1gLw=="}',NULL,NULL);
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
INSERT INTO "runs" VALUES('b74bacbc78024a489eee553b1804d46e',1,'sync','FINISHED','',2,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888174878524446488e+09,1.79888174879480290408e+09,NULL,NULL,NULL,1.79888174898512315747e+09,NULL,0,0,'49973eac7cf9bc7e470a9fc4651da731473f44d263ac7b245fbe018d0feed7bd',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job',NULL,NULL,0,'75c75efe327a8ef35a072f25117961f5',NULL,NULL,NULL,'sync');
INSERT INTO "runs" VALUES('3c0c2602076c492cbfebd4413ae62a3f',2,'SeaTunnel_Job','FAILED','',2,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888174901730227466e+09,1.79888174902450561527e+09,NULL,NULL,NULL,1.79888175006144595147e+09,'job:1:189: Sink[0]-Jdbc: table failed: full',0,0,'$qanat1$ada5f4ad0907$KXssvg2iZvsogpf/TJ2cXh60N+HlvGgezJcFvviY8fnAXBnOSaVQHO0JMl3PRHsIZQQ+OTtz8NRprbEjxx+4sXi+i2sO467fPp1UvQwoOGAV0MMVFzgXRYN83cg=',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job',NULL,NULL,0,'0993529ca83943448fb763c2ced06884',NULL,NULL,NULL,'seatunnel_job');
INSERT INTO "runs" VALUES('5d7c2350b13b4dd8841e37f1b5647511',3,'SeaTunnel_Job','CANCELED','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888175009859061243e+09,1.79888175010532975193e+09,1.79888175051818823817e+09,'cancel','asked to stop',1.79888175060921263687e+09,NULL,0,0,'a7548b3295263de06c2bbcffe928ac2a44dcd9cfda5cab9a9be999c0bdbf99a5',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job',NULL,NULL,0,'0993529ca83943448fb763c2ced06884',NULL,NULL,NULL,'seatunnel_job');
INSERT INTO "runs" VALUES('4c539e92ac3c40f1a4f297c4fa96e256',4,'SeaTunnel_Job','SAVEPOINT_DONE','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888175064278531072e+09,1.79888175064795756341e+09,1.79888175091361260417e+09,'savepoint','asked to stop with a savepoint',1.79888175093639183046e+09,NULL,0,0,'aa5a0536f3667f171f9f3d444939e4ce1117a35720dbdd2b4221f7d941d041d5',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job',NULL,NULL,0,'0993529ca83943448fb763c2ced06884',NULL,NULL,NULL,'seatunnel_job');
INSERT INTO "runs" VALUES('dea5bbe8345b4a3e928c47918a3e5f9f',927129722960186680,'w','FINISHED','',2,'{"format": 1, "pipelines": [], "tag_filter": {}, "priority": 0, "retry_times": 0, "retry_interval_seconds": 0, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888175119030070299e+09,1.79888175121099257473e+09,NULL,NULL,NULL,1.79888175136708378795e+09,NULL,0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'workflow',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('7601e9275e6544c4a485aa64b994c610',927129723042282868,'w/a','FINISHED','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 0, "retry_interval_seconds": 0, "seniority": 1798881751.1903007, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888175121099257473e+09,1.79888175122970128054e+09,NULL,NULL,NULL,1.79888175136501193051e+09,NULL,0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'step','dea5bbe8345b4a3e928c47918a3e5f9f',1,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('f9ca82730f4c437abf31a57734bfb57e',927129723782157972,'w','FAILED','',5,'{"format": 1, "pipelines": [], "tag_filter": {}, "priority": 0, "retry_times": 0, "retry_interval_seconds": 0, "seniority": null, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888175138677978513e+09,1.79888175140546178812e+09,NULL,NULL,NULL,1.79888175260158634182e+09,'step load: load.json:1:189: Sink[0]-Jdbc: table loaded: full',0,0,'$qanat1$ada5f4ad0907$DXgB8lE6z1mYq00byqFQIoLFM6Sz351Dn/trGCo2amjv+X4hqqlzqFFmZOr51dE8EdGcLVAl0Dzx7rOwzDfjlIYjEfOax/z4iRC2Ya4zzxXpBWdC25YK5d5FKoE=',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'workflow',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('658d0f368e0645c9aa134ef7e06320c0',927129723861654509,'w/count','FINISHED','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 0, "retry_interval_seconds": 0, "seniority": 1798881751.3867798, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888175140546178812e+09,1.79888175141900777823e+09,NULL,NULL,NULL,1.79888175143505716323e+09,NULL,0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'step','f9ca82730f4c437abf31a57734bfb57e',1,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES('4896030ba0c54756adb2e069bc28a0e2',927129724069004367,'SeaTunnel_Job','FAILED','',3,'{"format": 1, "pipelines": [{"readers": 1, "is_endless": false, "connections": {}}], "tag_filter": {}, "priority": 0, "retry_times": 3, "retry_interval_seconds": 3, "seniority": 1798881751.3867798, "step_rank": 0, "channels": [], "waits_for_name": false, "refuses_overlap": false, "resumes_failed_run": false}',1.79888175145558905604e+09,1.79888175146446585659e+09,NULL,NULL,NULL,1.79888175258254408837e+09,'load.json:1:189: Sink[0]-Jdbc: table loaded: full',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'job','f9ca82730f4c437abf31a57734bfb57e',2,0,'0993529ca83943448fb763c2ced06884',NULL,NULL,NULL,'seatunnel_job');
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
INSERT INTO "steps" VALUES('dea5bbe8345b4a3e928c47918a3e5f9f',1,'SUCCEEDED',0,NULL,1.79888175136708378795e+09,1.79888175121099257473e+09,1,0,'7601e9275e6544c4a485aa64b994c610',927129723042282868,0,NULL,'{}','[]',0);
INSERT INTO "steps" VALUES('f9ca82730f4c437abf31a57734bfb57e',1,'SUCCEEDED',0,NULL,1.79888175144247245782e+09,1.79888175140546178812e+09,1,0,'658d0f368e0645c9aa134ef7e06320c0',927129723861654509,0,NULL,'{"n": [null, ["******", true]], "$sealed": "$qanat1$ada5f4ad0907$vfdmcLXvr1RroxPRAp2VszUXd0zvxRgxys2iEEGRHt3xI7j4C3RR/m7KxYyvLnm/qWso7v815sVXxVY="}','[]',0);
INSERT INTO "steps" VALUES('f9ca82730f4c437abf31a57734bfb57e',2,'FAILED',0,NULL,1.79888175260158634182e+09,1.79888175145558905604e+09,1,1,'4896030ba0c54756adb2e069bc28a0e2',927129724069004367,0,'load.json:1:189: Sink[0]-Jdbc: table loaded: full','{"n": [null, ["******", true]], "$sealed": "$qanat1$ada5f4ad0907$rnMLSjCQ8/dvPcaOQV8bAD4zOtNP8JTWkM4xmx/wc8NbCVV2J54jMnjJPLJlSIUM3hZkau5tz2HrtDA="}','[]',0);
INSERT INTO "steps" VALUES('f9ca82730f4c437abf31a57734bfb57e',3,'NOT_RUN',0,NULL,1.79888175260158634182e+09,NULL,0,0,NULL,NULL,0,'load failed','{"n": [null, ["******", true]], "$sealed": "$qanat1$ada5f4ad0907$0UaDifWq7JLqH/xcz6jjT4N+i0PTKH5+ZDCH+/04PfGsDtguNd3wxlo3+E0bSdZliUWWlV34Nqp8A88="}','[]',0);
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
INSERT INTO "tallies" VALUES('RUNNING',0);
INSERT INTO "tallies" VALUES('FINISHED',1);
INSERT INTO "tallies" VALUES('FAILED',2);
INSERT INTO "tallies" VALUES('CANCELED',1);
INSERT INTO "tallies" VALUES('SAVEPOINT_DONE',1);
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
INSERT INTO "tasks" VALUES('b74bacbc78024a489eee553b1804d46e',1,0,'prepare','DONE',1,1.79888174878524446488e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('3c0c2602076c492cbfebd4413ae62a3f',1,0,'prepare','FAILED',1,1.79888174901730227466e+09,0,0,0,'job:1:189: Sink[0]-Jdbc: table failed: full',0,0);
INSERT INTO "tasks" VALUES('5d7c2350b13b4dd8841e37f1b5647511',1,0,'prepare','STOPPED',1,1.79888175060921263687e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('4c539e92ac3c40f1a4f297c4fa96e256',1,0,'prepare','STOPPED',1,1.79888175093639183046e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('7601e9275e6544c4a485aa64b994c610',1,0,'prepare','DONE',1,1.79888175121099257473e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('658d0f368e0645c9aa134ef7e06320c0',1,0,'prepare','DONE',1,1.79888175140546178812e+09,0,0,0,NULL,0,0);
INSERT INTO "tasks" VALUES('4896030ba0c54756adb2e069bc28a0e2',1,0,'prepare','FAILED',1,1.79888175145558905604e+09,0,0,0,'load.json:1:189: Sink[0]-Jdbc: table loaded: full',0,0);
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
INSERT INTO "tokens" VALUES('3451f3ef8278e68933686baf22c41878d9f458f3729579e1f0fd860cd3581f45','sample','admin',1.79888175276638388635e+09,NULL,NULL);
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
INSERT INTO "workflows" VALUES('2b7d40dc85a448e088163ff5e09bdd9f','project-pydolphin','w',2,'$qanat1$ada5f4ad0907$71GkON/EHEex9stMU808CmE4Xy8tPXY5IpccPCx4Sa3ZpjPUhmfxfVfh9yH9rQyqvpvpFzWgmrpmZ6I9ZAFKmDKhNvV88fdUTs9+Ec9u5CB0ex2iNG16hmVbxsk=',1,1,'0 0 0 1 1 ? 2199',2,7226582400.0,1798881751.0,0.0);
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
