from uuid import uuid4

THIS = uuid4().hex
