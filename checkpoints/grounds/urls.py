from checkpoints.grounds.api import Grounds
from checkpoints.web.api.routing import api_paths

urlpatterns = [*api_paths({"actions/<id:action_id>/grounds": Grounds})]
