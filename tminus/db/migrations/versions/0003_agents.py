from pathlib import Path

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for subject in sorted(Path(__file__).parent.glob("0003_*.sql")):
        op.get_bind().exec_driver_sql(subject.read_text(), execution_options={"no_parameters": True})
