BEGIN TRANSACTION;
CREATE TABLE alerts (
	id INTEGER NOT NULL,
	incident_id INTEGER NOT NULL,
	event TEXT NOT NULL,
	detail TEXT NOT NULL,
	created DATETIME NOT NULL,
	channel TEXT NOT NULL,
	attempts INTEGER NOT NULL,
	last_error TEXT,
	delivered DATETIME,
	PRIMARY KEY (id),
	FOREIGN KEY(incident_id) REFERENCES incidents (id)
);
INSERT INTO "alerts" VALUES(1,1,'opened','Likely cause: blur. Blur has cut sharpness by 89% in all 5 images.
Size of the shift: effect 1.20 (floor 0.6), p = 0.001 in the latest 5 images
Drifting since: 2026-03-02 12:00 UTC
Report of window 2: file:///srv/line/monitors-state/reports/line/000002.html','2026-03-02 13:00:00.000000','a23d7d031a4f0cd7',1,'the environment variable HOOK is not set',NULL);
CREATE TABLE driftguard_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT driftguard_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "driftguard_version" VALUES('1');
CREATE TABLE images (
	id INTEGER NOT NULL,
	monitor TEXT NOT NULL,
	segment TEXT NOT NULL,
	"key" BLOB NOT NULL,
	name TEXT NOT NULL,
	time DATETIME NOT NULL,
	arrived DATETIME NOT NULL,
	backfill BOOLEAN NOT NULL,
	chunk BIGINT,
	chunk_row INTEGER,
	problem TEXT,
	window_number INTEGER,
	PRIMARY KEY (id)
);
INSERT INTO "images" VALUES(1,'line','',X'551D895653DECC37A2D6F194CDD979F5','/srv/line/incoming/0.png','2026-03-02 12:00:00.000000','2026-03-02 13:00:00.000000',0,NULL,0,NULL,1);
INSERT INTO "images" VALUES(2,'line','',X'9DCDE4BDEC29947C82569363CC277484','/srv/line/incoming/1.png','2026-03-02 12:00:01.000000','2026-03-02 13:00:00.000000',0,NULL,1,NULL,1);
INSERT INTO "images" VALUES(3,'line','',X'A22B261E3B1980B2CD167BF83DF403C2','/srv/line/incoming/2.png','2026-03-02 12:00:02.000000','2026-03-02 13:00:00.000000',0,NULL,2,NULL,1);
INSERT INTO "images" VALUES(4,'line','',X'58F072D5BA9B3C1678AC2908D3F328D2','/srv/line/incoming/3.png','2026-03-02 12:00:03.000000','2026-03-02 13:00:00.000000',0,NULL,3,NULL,1);
INSERT INTO "images" VALUES(5,'line','',X'F38F4763E0BAF06F9A5364081B163A92','/srv/line/incoming/4.png','2026-03-02 12:00:04.000000','2026-03-02 13:00:00.000000',0,NULL,4,NULL,1);
INSERT INTO "images" VALUES(6,'line','',X'19422512F2D1E2C91B0F1C275E8D0764','/srv/line/incoming/5.png','2026-03-02 12:00:05.000000','2026-03-02 13:00:00.000000',0,NULL,5,NULL,2);
INSERT INTO "images" VALUES(7,'line','',X'F29F290E297B270B12D09CEBABB3B808','/srv/line/incoming/6.png','2026-03-02 12:00:06.000000','2026-03-02 13:00:00.000000',0,NULL,6,NULL,2);
INSERT INTO "images" VALUES(8,'line','',X'A31B78D4244D9B88944AA8F9B19B1C76','/srv/line/incoming/7.png','2026-03-02 12:00:07.000000','2026-03-02 13:00:00.000000',0,NULL,7,NULL,2);
INSERT INTO "images" VALUES(9,'line','',X'6A49D1BCE369DAD75B629BC8886D4B03','/srv/line/incoming/8.png','2026-03-02 12:00:08.000000','2026-03-02 13:00:00.000000',0,NULL,8,NULL,2);
INSERT INTO "images" VALUES(10,'line','',X'BB6330C14C4E685EA4544CCCE82C6C2E','/srv/line/incoming/9.png','2026-03-02 12:00:09.000000','2026-03-02 13:00:00.000000',0,NULL,9,NULL,2);
CREATE TABLE incidents (
	id INTEGER NOT NULL,
	monitor TEXT NOT NULL,
	segment TEXT NOT NULL,
	kind TEXT NOT NULL,
	detail TEXT NOT NULL,
	opened DATETIME NOT NULL,
	last_alert DATETIME,
	acknowledged DATETIME,
	closed DATETIME,
	PRIMARY KEY (id)
);
INSERT INTO "incidents" VALUES(1,'line','','drift','Likely cause: blur. Blur has cut sharpness by 89% in all 5 images.
Size of the shift: effect 1.20 (floor 0.6), p = 0.001 in the latest 5 images
Drifting since: 2026-03-02 12:00 UTC
Report of window 2: file:///srv/line/monitors-state/reports/line/000002.html','2026-03-02 13:00:00.000000','2026-03-02 13:00:00.000000',NULL,NULL);
CREATE TABLE monitors (
	name TEXT NOT NULL,
	windows_judged INTEGER NOT NULL,
	failed_passes INTEGER NOT NULL,
	last_success DATETIME,
	last_full_scan DATETIME,
	PRIMARY KEY (name)
);
INSERT INTO "monitors" VALUES('line',2,0,'2026-03-02 13:00:00.000000','2026-03-02 13:00:00.000000');
CREATE TABLE reference_versions (
	monitor TEXT NOT NULL,
	segment TEXT NOT NULL,
	number INTEGER NOT NULL,
	sha256 TEXT NOT NULL,
	fingerprint TEXT NOT NULL,
	n_images INTEGER NOT NULL,
	origin TEXT NOT NULL,
	created DATETIME NOT NULL,
	replaced INTEGER,
	PRIMARY KEY (monitor, segment, number)
);
INSERT INTO "reference_versions" VALUES('line','',1,'2021ff4e0de016f64fee4ce31e8242f42e0f181195bda11e2ff32b47c02ebaba','{"content": null, "ignore": [], "signature": "signature-1", "tiles": 2, "value_range": [0.0, 65535.0], "weights_sha256": "f875563a478628fc343c034b400adf11635ffdb07096f873542726d0f1faf950"}',120,'/srv/line/line.ref','2026-03-02 13:00:00.000000',NULL);
CREATE TABLE seen (
	monitor TEXT NOT NULL,
	"key" BLOB NOT NULL,
	PRIMARY KEY (monitor, "key")
)
 WITHOUT ROWID

;
INSERT INTO "seen" VALUES('line',X'19422512F2D1E2C91B0F1C275E8D0764');
INSERT INTO "seen" VALUES('line',X'551D895653DECC37A2D6F194CDD979F5');
INSERT INTO "seen" VALUES('line',X'58F072D5BA9B3C1678AC2908D3F328D2');
INSERT INTO "seen" VALUES('line',X'6A49D1BCE369DAD75B629BC8886D4B03');
INSERT INTO "seen" VALUES('line',X'9DCDE4BDEC29947C82569363CC277484');
INSERT INTO "seen" VALUES('line',X'A22B261E3B1980B2CD167BF83DF403C2');
INSERT INTO "seen" VALUES('line',X'A31B78D4244D9B88944AA8F9B19B1C76');
INSERT INTO "seen" VALUES('line',X'BB6330C14C4E685EA4544CCCE82C6C2E');
INSERT INTO "seen" VALUES('line',X'F29F290E297B270B12D09CEBABB3B808');
INSERT INTO "seen" VALUES('line',X'F38F4763E0BAF06F9A5364081B163A92');
CREATE TABLE segments (
	monitor TEXT NOT NULL,
	name TEXT NOT NULL,
	version INTEGER,
	file_stamp TEXT,
	file_sha256 TEXT,
	evidence DOUBLE NOT NULL,
	evidence_since DATETIME,
	faint BOOLEAN NOT NULL,
	calm_windows INTEGER NOT NULL,
	closed_until DATETIME,
	last_arrival DATETIME,
	tallied_until DATETIME,
	usual_files BIGINT NOT NULL,
	usual_unreadable BIGINT NOT NULL,
	PRIMARY KEY (monitor, name)
);
INSERT INTO "segments" VALUES('line','',1,'/srv/line/line.ref 1798230248242520797-288421','2021ff4e0de016f64fee4ce31e8242f42e0f181195bda11e2ff32b47c02ebaba',1.20707843432557537788e+00,'2026-03-02 12:00:05.000000',0,0,'2026-03-02 12:00:09.000000','2026-03-02 13:00:00.000000','2026-03-02 13:00:00.000000',10,0);
CREATE TABLE snoozes (
	monitor TEXT NOT NULL,
	segment TEXT NOT NULL,
	until DATETIME NOT NULL,
	PRIMARY KEY (monitor, segment)
);
CREATE TABLE unsettled (
	monitor TEXT NOT NULL,
	"key" BLOB NOT NULL,
	first_seen DATETIME NOT NULL,
	PRIMARY KEY (monitor, "key")
);
CREATE TABLE waiting_scores (
	id INTEGER NOT NULL,
	monitor TEXT NOT NULL,
	version INTEGER NOT NULL,
	parquet BLOB NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE windows (
	monitor TEXT NOT NULL,
	number INTEGER NOT NULL,
	segment TEXT NOT NULL,
	start_time DATETIME NOT NULL,
	end_time DATETIME NOT NULL,
	judged DATETIME NOT NULL,
	backfill BOOLEAN NOT NULL,
	reference_version INTEGER NOT NULL,
	n_files INTEGER NOT NULL,
	consecutive BOOLEAN NOT NULL,
	result JSON NOT NULL,
	evidence DOUBLE NOT NULL,
	alerting BOOLEAN NOT NULL,
	drift_started DATETIME,
	published BOOLEAN NOT NULL,
	PRIMARY KEY (monitor, number)
);
INSERT INTO "windows" VALUES('line',1,'','2026-03-02 12:00:00.000000','2026-03-02 12:00:04.000000','2026-03-02 13:00:00.000000',0,1,5,1,'{"status": "ok", "p_value": 0.40625, "score": 1.5930397253882225, "kl": 0.32532817125320435, "effect": 0.34137092658328766, "causes": [], "n_images": 5, "skipped": [], "summary": "These 5 images look like the reference.", "alpha": 0.008, "min_effect": 0.6, "calibration": "permutation", "tests": [{"name": "kl", "description": "KL divergence between the densities of the thumbnails'' erased-patch scores", "statistic": 0.32532817125320435, "threshold": 0.5754684104383748, "p_value": 0.0625}, {"name": "thumbnail", "description": "The network''s signature of the whole picture", "statistic": 0.0046179208007909485, "threshold": 0.12107197891369127, "p_value": 0.421875}, {"name": "tiles", "description": "The network''s signature of tiles at native resolution", "statistic": 0.0070779776000707145, "threshold": 0.12380675438644448, "p_value": 0.44921875}, {"name": "tone", "description": "Brightness, contrast and colour", "statistic": 0.0005304159653388811, "threshold": 0.3189459142411836, "p_value": 0.4453125}, {"name": "detail", "description": "Sharpness, noise, compression and image size", "statistic": 0.11653410951633239, "threshold": 0.2846847456009406, "p_value": 0.1015625}, {"name": "layout", "description": "Brightness, colour and sharpness across the frame", "statistic": 0.022697609413815087, "threshold": 0.12811632611182988, "p_value": 0.2890625}, {"name": "one_measure", "description": "The single measure of tone or detail that moved most", "statistic": 2.7661612033843994, "threshold": 3.6377228936910906, "p_value": 0.15625}, {"name": "one_place", "description": "The single place in the frame that changed most", "statistic": 2.816983222961426, "threshold": 4.102405314740935, "p_value": 0.39453125}, {"name": "spread", "description": "How far images lie from the usual, on average", "statistic": -0.7178037762641907, "threshold": 2.7073655405589236, "p_value": 0.984375}, {"name": "far_off", "description": "A few images unlike any in the reference", "statistic": 0.0, "threshold": 0.5119571546851223, "p_value": 1.0}], "notes": [], "reference": {"id": "53a0405a4eca", "n_images": 120, "created": "2026-12-25T20:24:07+00:00", "weights": "uen-1", "weights_sha256": "f875563a478628fc343c034b400adf11635ffdb07096f873542726d0f1faf950"}}',0.0,0,NULL,1);
INSERT INTO "windows" VALUES('line',2,'','2026-03-02 12:00:05.000000','2026-03-02 12:00:09.000000','2026-03-02 13:00:00.000000',0,1,5,1,'{"status": "drift", "p_value": 0.001, "score": 22.047970957371167, "kl": 0.5481616854667664, "effect": 1.2018086910247803, "causes": [{"kind": "blur", "message": "Blur has cut sharpness by 89% in all 5 images."}], "n_images": 5, "skipped": [], "summary": "Drift in these 5 images. Blur has cut sharpness by 89% in all 5 images.", "alpha": 0.008, "min_effect": 0.6, "calibration": "permutation", "tests": [{"name": "kl", "description": "KL divergence between the densities of the thumbnails'' erased-patch scores", "statistic": 0.5481616854667664, "threshold": 0.5835439562797546, "p_value": 0.015}, {"name": "thumbnail", "description": "The network''s signature of the whole picture", "statistic": 0.16654397049529407, "threshold": 0.1387063353041471, "p_value": 0.003}, {"name": "tiles", "description": "The network''s signature of tiles at native resolution", "statistic": 0.18345409862739218, "threshold": 0.1421592584774319, "p_value": 0.003}, {"name": "tone", "description": "Brightness, contrast and colour", "statistic": 0.20212237244271963, "threshold": 0.3248721333883577, "p_value": 0.044}, {"name": "detail", "description": "Sharpness, noise, compression and image size", "statistic": 0.9801801093587768, "threshold": 0.27333423640431653, "p_value": 0.001}, {"name": "layout", "description": "Brightness, colour and sharpness across the frame", "statistic": 0.8502798876620956, "threshold": 0.16111742276593116, "p_value": 0.001}, {"name": "one_measure", "description": "The single measure of tone or detail that moved most", "statistic": 7.4420366287231445, "threshold": 3.658623695373535, "p_value": 0.001}, {"name": "one_place", "description": "The single place in the frame that changed most", "statistic": 6.518127918243408, "threshold": 4.159609794616699, "p_value": 0.001}, {"name": "spread", "description": "How far images lie from the usual, on average", "statistic": 7.271810054779053, "threshold": 3.160188674926758, "p_value": 0.001}, {"name": "far_off", "description": "A few images unlike any in the reference", "statistic": 0.9143038392066956, "threshold": 0.5289984345436096, "p_value": 0.001}], "notes": [], "reference": {"id": "53a0405a4eca", "n_images": 120, "created": "2026-12-25T20:24:07+00:00", "weights": "uen-1", "weights_sha256": "f875563a478628fc343c034b400adf11635ffdb07096f873542726d0f1faf950"}}',1.20707843432557537788e+00,1,'2026-03-02 12:00:05.000000',1);
CREATE INDEX images_by_arrival ON images (monitor, segment, arrived);
CREATE INDEX images_by_window ON images (monitor, window_number, segment);
CREATE INDEX ix_images_chunk ON images (chunk);
CREATE INDEX windows_by_segment ON windows (monitor, segment, end_time, number);
CREATE INDEX windows_by_age ON windows (monitor, judged);
CREATE INDEX windows_to_publish ON windows (monitor, published, number);
CREATE INDEX ix_alerts_incident_id ON alerts (incident_id);
COMMIT;
