"""Histories that are large in one way each, for the tests and the benchmark of growth. All have the table db.t."""

import zipfile

from logs import THRIFT, App, at, insert, node, project, scan, scan_of


def zip_of_logs(folder, count):
    with zipfile.ZipFile(folder / "logs.zip", "w") as archive:
        for number in range(count):
            archive.writestr(App(number).name, App(number).query(insert("db.out", scan("db.t"))).end().bytes())


def save_to(path, *sources):
    name = "Execute InsertIntoHadoopFsRelationCommand"
    return node(name, f"{name} {path}, false, [dt#0], Parquet, [path={path}], Append, [dt]", sources)


def paths_under_one_folder(folder, count):
    app = App().query(save_to("/lake/runs/0", scan("db.t")))
    for number in range(count):
        app.query(save_to(f"/lake/runs/{number + 1}", scan(path=f"/lake/runs/{number}")))
    app.query(insert("db.all", scan(path="/lake/runs"))).end().write(folder)


def tables_of_one_last_name(folder, count):
    app = App()
    for number in range(count):
        app.query(insert(f"db{number + 1}.t", scan(f"db{number or ''}.t")))
    app.end().write(folder)


def union_branches(folder, count):
    branches = [node("Project", f"Project [{n} AS dt#{n}]", [scan(f"db{n or ''}.t")]) for n in range(count)]
    App().query(save_to("/out", node("Union", children=branches))).end().write(folder)


def common_table_expressions(folder, count):
    defined = ", ".join(f"c{n} AS (SELECT * FROM db{n}.t)" for n in range(count))
    App().query(insert("db.out", scan("db.t")), sql=f"WITH {defined} SELECT * FROM c0").end().write(folder)


def cut_locations(folder, count):
    paths = [f"s3://b/{number:06}/{'long' * 30}" for number in range(count)]
    scans = [
        node("Scan parquet ", f"FileScan parquet Location: InMemoryFileIndex[{path[:80]}..., P: []") for path in paths
    ]
    text = "".join(f"({at}) Scan parquet\nLocation: InMemoryFileIndex [{path}]\n\n" for at, path in enumerate(paths))
    App().query((insert("db.t", *scans), text)).end().write(folder)


def unfinished_statements(folder, count):
    app = App()
    for number in range(count):
        app.add(f"{THRIFT}SessionCreated", sessionId=f"s{number}", userName="ann", startTime=at(0))
        app.statement(str(number), f"SELECT {number} FROM db.t", "ann", f"s{number}", 0)
        app.query(insert("db.out", scan("db.t")), sql=f"SELECT {number} FROM db.t", took=None)
    app.end().write(folder)


def writes_in_one_batch(folder, count):
    app = App()
    for number in range(count):
        app.query(insert(f"db.out{number}", scan(f"db{number or ''}.t")))
        app.events[-2]["rootExecutionId"] = count
    app.end().write(folder)


def long_string(folder, count):
    App().query(insert("db.out", scan("db.t")), sql=f"SELECT '{'x' * 2500 * count}' FROM db.t").end().write(folder)


def wide_table(folder, count):
    listed = ",".join(f"c{n}#{n}" for n in range(count))
    sums = ", ".join(f"(c{n}#{n} + c0#0) AS s{n}#{count + n}" for n in range(count))
    App().query(insert("db.out", project(sums, scan_of("db.t", listed)))).end().write(folder)


def stacked_projections(folder, count):
    plan = scan("db.t")
    for number in range(1, count // 5 + 2):
        plan = project(f"concat(id#{number}, id#{number}) AS id#{number + 1}", plan)
    App().query(insert("db.out", plan)).end().write(folder)


SHAPES = [
    wide_table,
    stacked_projections,
    zip_of_logs,
    paths_under_one_folder,
    tables_of_one_last_name,
    union_branches,
    common_table_expressions,
    cut_locations,
    unfinished_statements,
    long_string,
    writes_in_one_batch,
]
