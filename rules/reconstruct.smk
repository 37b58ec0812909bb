reconstruct = flow.stage("reconstruct_jets")


rule reconstruct_jets:
    """Pass a block of shards through one point's detector and reconstruction."""
    input:
        shards=reconstruct.needs("shards", "results/_samples/{sample}/{shard}.root"),
        pool=reconstruct.needs("pool", "results/_samples/{sample}/pileup_{part}.root"),
        out_of_date=reconstruct.out_of_date,
    output:
        candidates="results/{study}/points/{point}/candidates/{part}.root",
    log:
        "results/{study}/logs/{point}/reconstruct_{part}.log",
    wildcard_constraints:
        part=r"(A|C|validation|test)_((b|c|light|mixed|B0|B0bar)_)?\d+",
    priority: reconstruct.priority
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=reconstruct.mem_mb,
        runtime=reconstruct.runtime,
    params:
        task=reconstruct.task,
    script:
        "../scripts/reconstruct_jets.py"
