"""The compiled engine: binning, histograms, split finding, Newton leaves and prediction."""

FORKED_WITHOUT_EXEC = 0x40


def _may_have_lost_its_team() -> bool:
    """Whether this process was forked, before importing boost, from one that had loaded GNU OpenMP.

    Its main thread may then wait for ever for threads that only the parent has. This has to be asked before
    the engine loads that library itself.
    """
    try:
        with open("/proc/self/stat") as stat, open("/proc/self/maps") as maps:
            flags = int(stat.read().rpartition(")")[2].split()[6])
            return bool(flags & FORKED_WITHOUT_EXEC) and "/libgomp.so" in maps.read()
    except OSError:
        return False


TEAM_MAY_BE_LOST = _may_have_lost_its_team()
