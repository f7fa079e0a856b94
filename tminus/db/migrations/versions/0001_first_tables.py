from pathlib import Path

from alembic import op
from procrastinate.schema import SchemaManager

revision = "0001"
down_revision = None


def upgrade() -> None:
    for script in (SchemaManager.get_schema(), Path(__file__).with_suffix(".sql").read_text()):
        op.get_bind().exec_driver_sql(script, execution_options={"no_parameters": True})
